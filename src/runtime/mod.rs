//! Runs artifacts. Nothing here knows of the compiler.

mod builtin;
mod custom_call;
mod state;

pub use custom_call::CustomCall;
pub(crate) use custom_call::Handler;
pub(crate) use state::RunState;
