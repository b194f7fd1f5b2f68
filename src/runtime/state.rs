//! What the custom calls of one execution share.

/// The state of one replica's execution.
#[derive(Clone, Default)]
pub(crate) struct RunState {
    pub replica: u32,
    pub partition: u32,
}
