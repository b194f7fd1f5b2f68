//! Transfers between a running program and its host: hooks, callbacks and queues.

mod callback;
mod chunk;
mod hooks;
mod queue;

pub use callback::{CallbackState, HostCallback, LayoutConverter};
pub use chunk::{Chunk, ResultStream};
pub use hooks::{Channel, HostHooks};
pub(super) use hooks::{HostSession, resolve};
pub use queue::HostQueue;
