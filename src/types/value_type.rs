//! The types of a program's parameters and results.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Shape;

/// An array, a token, or a tuple of these. Arrays and tokens are the *leaves*.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ValueType {
    /// An array.
    Array(Shape),
    /// A token, which orders effects and holds no data.
    Token,
    /// A tuple.
    Tuple(Vec<ValueType>),
}

impl ValueType {
    /// The leaves, depth first: the shape of each array, and `None` for each token.
    pub fn leaves(&self) -> Vec<Option<&Shape>> {
        match self {
            Self::Array(shape) => vec![Some(shape)],
            Self::Token => vec![None],
            Self::Tuple(members) => members.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// The path of tuple indices to each leaf, in the order of [`Self::leaves`].
    pub(crate) fn leaf_paths(&self) -> Vec<Vec<usize>> {
        let Self::Tuple(members) = self else { return vec![vec![]] };
        let below = |(index, member): (usize, &Self)| {
            member.leaf_paths().into_iter().map(move |path| [vec![index], path].concat())
        };
        members.iter().enumerate().flat_map(below).collect()
    }
}

impl From<Shape> for ValueType {
    fn from(shape: Shape) -> Self {
        Self::Array(shape)
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(shape) => shape.fmt(f),
            Self::Token => f.write_str("token"),
            Self::Tuple(members) => write!(f, "({})", members.iter().format(", ")),
        }
    }
}
