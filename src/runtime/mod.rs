//! Runs artifacts. Nothing here knows of the compiler.

mod builtin;
mod custom_call;
pub(crate) mod grid;
mod state;

pub(crate) use builtin::Trial;
pub use custom_call::CustomCall;
pub(crate) use custom_call::Handler;
pub(crate) use state::RunState;
