//! What the custom calls of one execution share.

use std::sync::Arc;

use super::Trial;
use super::grid::Exchange;

/// The state of one replica's execution.
#[derive(Clone, Default)]
pub(crate) struct RunState {
    pub replica: u32,
    pub partition: u32,
    /// The way to the other processes of the grid, if there are any.
    pub exchange: Option<Arc<dyn Exchange>>,
    /// The self-checking case that this execution is part of.
    pub trial: Option<Arc<Trial>>,
}
