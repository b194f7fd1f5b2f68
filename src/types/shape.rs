//! The shape of an array.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{ElementType, Result, invalid};

/// The element type and dimensions of a row-major array. It prints as `f32[2,3]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    element: ElementType,
    dims: SmallVec<[i64; 4]>,
}

impl Shape {
    /// In a program's signature, a dimension that the arguments decide. It prints as `?`.
    pub const UNKNOWN: i64 = i64::MIN;

    /// The most dimensions that an array in a program or a file may have, as in NumPy.
    pub(crate) const MAX_RANK: usize = 64;

    /// The shape with these dimensions, outermost first.
    pub fn new(element: ElementType, dims: impl AsRef<[i64]>) -> Self {
        Self { element, dims: dims.as_ref().into() }
    }

    /// The shape of rank 0.
    pub fn scalar(element: ElementType) -> Self {
        Self::new(element, [])
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The dimensions, outermost first.
    pub fn dims(&self) -> &[i64] {
        &self.dims
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// Whether no dimension is [`Self::UNKNOWN`].
    pub fn is_static(&self) -> bool {
        !self.dims.contains(&Self::UNKNOWN)
    }

    /// Whether `given` is this shape, but for the dimensions that are unknown here.
    pub fn admits(&self, given: &Self) -> bool {
        let agree = |(&own, &given): (&i64, &i64)| own == given || own == Self::UNKNOWN;
        (self.element, self.rank()) == (given.element, given.rank())
            && self.dims.iter().zip(&given.dims).all(agree)
    }

    /// The number of elements of a [static](Self::is_static) shape. It saturates, so that an absurd
    /// shape fails when it is allocated.
    pub fn count(&self) -> i64 {
        self.dims.iter().fold(1, |count, &dim| count.saturating_mul(dim))
    }

    /// The number of bytes that the array takes in memory, saturating likewise.
    pub fn bytes(&self) -> usize {
        (self.count() as usize).saturating_mul(self.element.bytes())
    }

    /// Refuses a shape that no array can have.
    pub(crate) fn check(&self) -> Result<()> {
        if self.dims.iter().any(|&dim| dim < 0) {
            return Err(invalid!("{self} has a negative dimension"));
        }
        Ok(())
    }

    /// Refuses `bytes` bytes as the contents of an array of this shape, unless they fill it.
    pub(crate) fn check_bytes(&self, bytes: usize) -> Result<()> {
        self.check()?;
        if bytes != self.bytes() {
            return Err(invalid!("{self} takes {} bytes, but {bytes} were given", self.bytes()));
        }
        Ok(())
    }

    #[cfg(feature = "compiler")]
    pub(crate) fn with_element(&self, element: ElementType) -> Self {
        Self { element, dims: self.dims.clone() }
    }

    #[cfg(feature = "compiler")]
    pub(crate) fn with_dims(&self, dims: impl AsRef<[i64]>) -> Self {
        Self::new(self.element, dims)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dims = self.dims.iter().format_with(",", |dim, show| match *dim {
            Self::UNKNOWN => show(&'?'),
            _ => show(dim),
        });
        write!(f, "{}[{dims}]", self.element)
    }
}
