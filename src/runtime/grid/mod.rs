//! Processes that run side by side, in a grid of replicas and partitions, and what passes between them.
//!
//! A process is numbered `replica * partitions + partition`.

mod threads;

use std::fmt;
use std::sync::Arc;

use crate::types::{Result, Shape};
pub(crate) use threads::run_side_by_side;

/// One process's connection to the others. Every collective is made of these two calls.
pub(crate) trait Exchange: Send + Sync {
    /// The number of this process.
    fn process(&self) -> usize;

    /// Leaves `data` for each of the peers, without waiting for them.
    fn send(&self, to: &[Peer], tag: &Tag, data: &[u8]) -> Result<()>;

    /// Waits for the oldest message with this tag from a peer, and fails if none can ever come.
    fn receive(&self, from: Peer, tag: &Tag, data: &mut [u8]) -> Result<()>;
}

/// The other end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Peer {
    Process(usize),
    /// Whichever process also names no peer: the tag alone connects the two.
    Any,
}

/// What a message is for. Sender and receiver must agree on all of it, so a collective never takes
/// the data of one that does not match it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tag {
    /// The name of the op.
    pub operation: Arc<str>,
    pub channel: i64,
    pub shape: Shape,
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` of {} on channel {}", self.operation, self.shape, self.channel)
    }
}
