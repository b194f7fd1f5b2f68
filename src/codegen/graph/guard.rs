//! Conditions on indices.

use super::index::{Index, Var};

/// The condition `0 <= index < size`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bound {
    pub index: Index,
    pub size: i64,
}

/// Bounds that must all hold, none of which is decided by the ranges alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guard(Vec<Bound>);

impl Guard {
    /// The conjunction of `0 <= index < size` for each pair, or `None` if it can never hold.
    pub fn all(bounds: impl IntoIterator<Item = (Index, i64)>) -> Option<Self> {
        let mut open = Vec::new();
        for (index, size) in bounds {
            if index.most() < 0 || index.least() >= size || size <= 0 {
                return None;
            }
            if index.least() < 0 || index.most() >= size {
                open.push(Bound { index, size });
            }
        }
        open.sort();
        open.dedup();
        Some(Self(open))
    }

    /// The condition that `index` lies in an array of these dimensions.
    pub fn within(index: &[Index], dims: &[i64]) -> Option<Self> {
        Self::all(index.iter().cloned().zip(dims.iter().copied()))
    }

    pub fn bounds(&self) -> &[Bound] {
        &self.0
    }

    pub fn always_holds(&self) -> bool {
        self.0.is_empty()
    }

    pub fn depends(&self, var: Var) -> bool {
        self.0.iter().any(|bound| bound.index.vars().contains(&var))
    }

    /// This guard and more bounds, or `None` if they can never all hold.
    pub fn and(&self, more: impl IntoIterator<Item = (Index, i64)>) -> Option<Self> {
        Self::all(self.0.iter().map(|bound| (bound.index.clone(), bound.size)).chain(more))
    }

    pub(super) fn map(&self, mut rewrite: impl FnMut(&Index) -> Index) -> Option<Self> {
        Self::all(self.0.iter().map(|bound| (rewrite(&bound.index), bound.size)))
    }
}
