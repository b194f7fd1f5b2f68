//! Programs that run side by side, in a grid of replicas and partitions, and what passes between them.
//!
//! A *member* of a grid is what StableHLO calls a process, and is numbered
//! `replica * partitions + partition`. Here a *process* is one of the operating system.

mod cluster;
mod communicator;
mod crew;
mod grid;
mod mpi;
pub(super) mod nccl;
mod post;
mod sharded;
mod topology;

pub(crate) use self::communicator::{Communicator, Message, Peer, Tag};
pub(super) use self::grid::Grids;
#[cfg(feature = "compiler")]
pub(crate) use self::grid::{Process, execute};
pub(crate) use self::mpi::launched_processes;
pub use self::sharded::ShardedArray;
pub(crate) use self::topology::Topology;
