//! The pieces in which data travels between a program and its host.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use crate::types::{AlignedBytes, HostArray, Result, Shape, invalid};

/// Owned bytes in the device's layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk(AlignedBytes);

impl Chunk {
    /// A chunk that holds a copy of `bytes`.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        AlignedBytes::copy_of(bytes).map(Self)
    }

    /// The array of `shape` whose row-major elements are these bytes.
    pub fn into_array(self, shape: Shape) -> Result<HostArray> {
        HostArray::from_owned(shape, self.0)
    }
}

impl From<HostArray> for Chunk {
    fn from(array: HostArray) -> Self {
        Self(array.into_bytes())
    }
}

impl Deref for Chunk {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Chunk {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// The way by which one array returns to a program. Iterating takes its chunks out, in order.
#[derive(Debug)]
pub struct ResultStream {
    total_bytes: usize,
    granule_bytes: usize,
    added_bytes: usize,
    chunks: VecDeque<Chunk>,
}

impl ResultStream {
    /// A stream that takes `total_bytes` in all, in whole granules.
    pub fn new(total_bytes: usize, granule_bytes: usize) -> Self {
        Self { total_bytes, granule_bytes, added_bytes: 0, chunks: VecDeque::new() }
    }

    /// The size of the array.
    pub fn total_bytes(&self) -> usize {
        self.total_bytes
    }

    /// The size of which each chunk's is a multiple.
    pub fn granule_bytes(&self) -> usize {
        self.granule_bytes
    }

    /// The number of bytes that are still to be added.
    pub fn remaining_bytes(&self) -> usize {
        self.total_bytes - self.added_bytes
    }

    /// Adds the next chunk, unless it is not a whole number of granules or overruns the total.
    pub fn add(&mut self, chunk: Chunk) -> Result<()> {
        let (bytes, Self { total_bytes, granule_bytes, .. }) = (chunk.len(), &*self);
        if !bytes.is_multiple_of(*granule_bytes) {
            return Err(invalid!(
                "a chunk of {bytes} bytes is not a whole number of granules of {granule_bytes}"
            ));
        }
        if bytes > self.remaining_bytes() {
            let left = self.remaining_bytes();
            return Err(invalid!(
                "a chunk of {bytes} bytes overruns the stream: {left} of {total_bytes} are left"
            ));
        }
        self.added_bytes += bytes;
        self.chunks.push_back(chunk);
        Ok(())
    }
}

impl Iterator for ResultStream {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        self.chunks.pop_front()
    }
}
