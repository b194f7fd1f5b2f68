//! What the custom calls of one execution share.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::host::HostSession;
use crate::artifact::Artifact;
use crate::runtime::collective::Communicator;
use crate::runtime::{CancelToken, ExecuteOptions, Trial};

/// The state of one replica's execution.
#[derive(Default)]
pub(crate) struct RunState {
    pub replica: u32,
    pub partition: u32,
    /// The size of the grid that the program was compiled for.
    pub replicas: u32,
    pub partitions: u32,
    /// The way to the other processes of the grid, if there are any.
    pub communicator: Option<Communicator>,
    /// Whether those keep all threads busy, so that each is better off doing its kernels alone.
    pub is_crowded: bool,
    /// The self-checking case that this execution is part of.
    pub trial: Option<Arc<Trial>>,
    pub host: Option<HostSession>,
    pub cancel: Option<CancelToken>,
    /// Whether the execution returns as soon as its work has been queued on a GPU.
    pub asynchronous: bool,
    pub user_data: SmallVec<[(i64, usize); 1]>,
    run_id: OnceLock<i64>,
}

impl RunState {
    /// The state of the first process of a grid.
    pub fn new(artifact: &Artifact, options: &ExecuteOptions) -> Self {
        let (replicas, partitions) = (artifact.replicas as u32, artifact.partitions as u32);
        let (host, cancel) = (options.hooks.clone().map(HostSession::new), options.cancel.clone());
        let (trial, user_data) = (options.trial.clone(), options.user_data.clone());
        Self { replicas, partitions, host, cancel, trial, user_data, ..Self::default() }
    }

    /// A number that no other execution in the process has.
    pub fn run_id(&self) -> i64 {
        static NEXT: AtomicI64 = AtomicI64::new(1);
        *self.run_id.get_or_init(|| NEXT.fetch_add(1, Relaxed))
    }
}
