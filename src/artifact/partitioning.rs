//! What an artifact says of a program that runs on several devices.

use serde::{Deserialize, Serialize};

use super::{CallSite, Signature};
use crate::types::Sharding;

/// The targets of the calls that move arrays between devices.
pub(crate) const MOVEMENTS: [&str; 4] =
    ["hloom.all_gather", "hloom.all_to_all", "hloom.broadcast", "hloom.permute"];
/// The target that ends one of them, and the attribute by which the two belong together.
pub(crate) const WAIT: &str = "hloom.wait";
pub(crate) const TICKET: &str = "ticket";
/// The operation of the second movement of an all-reduce.
pub(crate) const CONCLUSION: &str = "end of all_reduce";

/// How the arrays of a sharded program lie. The artifact's own signature has their shards.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Partitioning {
    /// With the whole arrays.
    pub signature: Signature,
    pub arguments: Vec<Sharding>,
    pub results: Vec<Sharding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inspected: Vec<(Vec<u8>, Sharding)>,
}

impl CallSite {
    /// Whether it is part of a collective.
    pub(super) fn is_collective(&self) -> bool {
        MOVEMENTS.contains(&self.target.as_str()) || self.target == WAIT
    }

    /// The name of the collective that it starts, and the bytes of the larger of that one's operand
    /// and result.
    pub(super) fn collective(&self) -> Option<(&str, usize)> {
        let name = self
            .attributes
            .string("operation")
            .ok()
            .filter(|&it| it != CONCLUSION && self.is_collective())?;
        let larger = if name == "all_gather" { &self.results } else { &self.operands };
        Some((name, larger.first()?.bytes()))
    }
}
