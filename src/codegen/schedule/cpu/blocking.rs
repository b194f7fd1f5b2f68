//! Cuts loops into numbered blocks, such as the tasks that threads share.

use crate::codegen::graph::index::{Var, ceil_div};

/// What one iteration of a loop covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// So many values, written out and jammed into the loops inside: the rows of a tile.
    Unroll(i64),
    /// So many values, in the lanes of vectors.
    Vector(i64),
}

impl Role {
    pub fn step(self) -> i64 {
        match self {
            Self::Plain => 1,
            Self::Unroll(count) | Self::Vector(count) => count,
        }
    }

    /// The loops of a tile go innermost, and its lanes last.
    pub fn depth(self) -> usize {
        match self {
            Self::Plain => 0,
            Self::Unroll(_) => 1,
            Self::Vector(_) => 2,
        }
    }
}

/// The length, a multiple of `step`, that cuts `extent` into about `pieces` even pieces.
pub fn block_length(extent: i64, pieces: i64, step: i64) -> i64 {
    ceil_div(ceil_div(extent, step), pieces.max(1)) * step
}

/// Variables, outermost first, each with the length of its blocks.
#[derive(Clone, Debug, Default)]
pub struct Blocking(pub Vec<(Var, i64)>);

impl Blocking {
    /// Cuts the outermost of `loops` into about `wanted` blocks, at multiples of their steps.
    pub fn of(loops: impl IntoIterator<Item = (Var, i64)>, wanted: i64) -> Self {
        let mut blocking = Self::default();
        for (var, step) in loops {
            if 2 * blocking.count() > wanted {
                break;
            }
            let length = block_length(var.extent, ceil_div(wanted, blocking.count()), step);
            blocking.0.extend((length < var.extent).then_some((var, length)));
        }
        blocking
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|&(var, length)| ceil_div(var.extent, length)).product()
    }

    /// Whether a loop over `var` can take steps of `step` within each block.
    pub fn cuts_at_multiples(&self, var: Var, step: i64) -> bool {
        self.cut(var).is_none_or(|length| length % step == 0)
    }

    /// The length of the blocks of `var`, if there are several.
    pub fn cut(&self, var: Var) -> Option<i64> {
        self.0.iter().find(|it| it.0 == var && it.1 < var.extent).map(|&(_, length)| length)
    }

    /// The most values of `var` in one block.
    pub fn length(&self, var: Var) -> i64 {
        self.cut(var).unwrap_or(var.extent)
    }
}
