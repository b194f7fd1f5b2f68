//! What the custom calls of one execution share.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::grid::Exchange;
use super::host::HostSession;
use super::{CancelToken, ExecuteOptions, Trial};

/// The state of one replica's execution.
#[derive(Default)]
pub(crate) struct RunState {
    pub replica: u32,
    pub partition: u32,
    /// The way to the other processes of the grid, if there are any.
    pub exchange: Option<Arc<dyn Exchange>>,
    /// The self-checking case that this execution is part of.
    pub trial: Option<Arc<Trial>>,
    pub host: Option<HostSession>,
    pub cancel: Option<CancelToken>,
    /// Whether the execution returns as soon as its work has been queued on a GPU.
    pub asynchronous: bool,
    run_id: OnceLock<i64>,
}

impl RunState {
    pub fn new(replica: u32, partition: u32, options: &ExecuteOptions) -> Self {
        let (host, cancel) = (options.hooks.clone().map(HostSession::new), options.cancel.clone());
        Self { replica, partition, host, cancel, trial: options.trial.clone(), ..Self::default() }
    }

    /// A number that no other execution in the process has.
    pub fn run_id(&self) -> i64 {
        static NEXT: AtomicI64 = AtomicI64::new(1);
        *self.run_id.get_or_init(|| NEXT.fetch_add(1, Relaxed))
    }
}
