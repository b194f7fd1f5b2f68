//! Reads the sharding annotations of Shardy and of GSPMD, which come as text, into one form.

pub mod gspmd;
mod sdy;

use serde::{Deserialize, Serialize};

pub use self::sdy::Meshes;
use crate::types::{Axis, Result, Sharding, invalid};

/// The attribute with GSPMD's sharding.
pub const GSPMD: &str = "mhlo.sharding";
/// The dictionary in which Shardy's attributes pass through HLO.
pub const FRONTEND_ATTRIBUTES: &str = "mhlo.frontend_attributes";

/// What a program says of the sharding of one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Annotation {
    pub sharding: Sharding,
    /// The dimensions that may be cut further.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<usize>,
    /// The axes that must not do that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replicated: Vec<Axis>,
    /// Dimensions, each with the round of propagation from which on it counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub priorities: Vec<(usize, i64)>,
    /// The values of one group get one sharding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<i64>,
    /// Whether shardings are kept from passing here forward, and backward.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub barrier: Option<(bool, bool)>,
    /// The configuration of the `InspectSharding` call that asks what the sharding comes to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inspector: Option<Vec<u8>>,
}

impl Annotation {
    /// One that leaves everything open.
    pub fn open(rank: usize) -> Self {
        Self { open: (0..rank).collect(), ..Self::closed(Sharding::replicated(rank)) }
    }

    pub fn closed(sharding: Sharding) -> Self {
        Self { sharding, ..Self::default() }
    }

    /// Refuses one that uses an axis twice.
    fn checked(self) -> Result<Self> {
        let axes: Vec<_> = self.sharding.axes().chain(&self.replicated).collect();
        match axes.iter().enumerate().all(|(at, axis)| axis.is_free_of(axes[..at].iter().copied()))
        {
            true => Ok(self),
            false => Err(invalid!("the sharding uses an axis of its mesh twice")),
        }
    }
}

/// An annotation as it is written.
#[derive(Clone, Debug)]
pub enum Stated {
    /// With the number of devices that it is for, and the whole axes of their mesh.
    Tiled {
        annotation: Box<Annotation>,
        devices: i64,
        axes: Vec<Vec<Axis>>,
    },
    /// Every device has all, whatever the rank.
    Replicated,
    /// The op runs on this device alone.
    Maximal(i64),
    /// The op is in the program of each device.
    Manual,
    Unknown,
}
