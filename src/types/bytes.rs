//! Owned bytes that are aligned for any element type and any vector load.

use std::alloc::{self, Layout};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use super::budget::Claim;
use super::{Error, ErrorKind, Result};

/// The alignment of all memory that hloom allocates: a cache line.
pub(crate) const ALIGNMENT: usize = 64;

/// A fixed number of bytes that start at a multiple of [`ALIGNMENT`].
pub(crate) struct AlignedBytes {
    /// `ALIGNMENT` bytes longer than the contents. Asking the allocator for the alignment instead
    /// would make it write every page to zero it.
    padded: Box<[u8]>,
    _claim: Claim,
}

impl AlignedBytes {
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::allocate(len, Claim::new(len)?)
    }

    fn allocate(len: usize, claim: Claim) -> Result<Self> {
        let padded_len = len.saturating_add(ALIGNMENT);
        let layout = Layout::array::<u8>(padded_len).map_err(|_| out_of_memory(len))?;
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            return Err(out_of_memory(len));
        }
        // SAFETY: the global allocator gave these initialised bytes, with the layout of this slice.
        let padded =
            unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start, padded_len)) };
        Ok(Self { padded, _claim: claim })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut copy = Self::zeroed(bytes.len())?;
        copy.copy_from_slice(bytes);
        Ok(copy)
    }

    fn contents(&self) -> std::ops::Range<usize> {
        let start = self.padded.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        start..start + self.padded.len() - ALIGNMENT
    }
}

/// The error for an allocation that failed.
pub(crate) fn out_of_memory(bytes: usize) -> Error {
    Error::new(
        ErrorKind::ResourceExhausted,
        format!("out of memory: cannot allocate {bytes} bytes"),
    )
}

/// Like the standard collections, this heeds no budget, and aborts when memory runs out.
impl From<&[u8]> for AlignedBytes {
    fn from(bytes: &[u8]) -> Self {
        let claim = Claim::new(bytes.len()).unwrap_or(Claim::none());
        let mut copy = Self::allocate(bytes.len(), claim)
            .unwrap_or_else(|_| alloc::handle_alloc_error(Layout::for_value(bytes)));
        copy.copy_from_slice(bytes);
        copy
    }
}

impl Default for AlignedBytes {
    fn default() -> Self {
        Self::from(&[][..])
    }
}

impl Clone for AlignedBytes {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.padded[self.contents()]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        let contents = self.contents();
        &mut self.padded[contents]
    }
}

impl PartialEq for AlignedBytes {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for AlignedBytes {}

impl Hash for AlignedBytes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for AlignedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes>", self.len())
    }
}
