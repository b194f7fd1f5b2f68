//! Bytes that are only read, and that may lie in a mapped file.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::Mmap;

use super::{AlignedBytes, Result};

/// A range of a block that starts at a multiple of [`ALIGNMENT`](super::ALIGNMENT). Clones and
/// slices share the block.
#[derive(Clone)]
pub(crate) struct SharedBytes {
    block: Arc<Block>,
    range: Range<usize>,
}

enum Block {
    Owned(AlignedBytes),
    Mapped(Mmap),
}

impl SharedBytes {
    /// The contents of a file: mapped, or read if it is a pipe or cannot be mapped.
    pub fn of_file(mut file: File) -> Result<Self> {
        // SAFETY: the public functions that lead here say that the file must not be changed in
        // place while it is in use. hloom itself only ever replaces a file by another.
        match unsafe { Mmap::map(&file) } {
            Ok(map) if !map.is_empty() => {
                Ok(Self { range: 0..map.len(), block: Arc::new(Block::Mapped(map)) })
            }
            _ => {
                let mut contents = Vec::new();
                file.read_to_end(&mut contents)?;
                AlignedBytes::copy_of(&contents).map(Self::from)
            }
        }
    }

    pub fn is_mapped(&self) -> bool {
        matches!(*self.block, Block::Mapped(_))
    }

    /// A part of these bytes, if they have it.
    pub fn slice(&self, part: Range<usize>) -> Option<Self> {
        self.get(part.clone())?;
        let range = self.range.start + part.start..self.range.start + part.end;
        Some(Self { block: self.block.clone(), range })
    }

    /// The block itself if this is all of it and its only owner, and otherwise a copy.
    pub fn into_owned(mut self) -> Result<AlignedBytes> {
        match Arc::get_mut(&mut self.block) {
            Some(Block::Owned(bytes)) if bytes.len() == self.range.len() => {
                Ok(std::mem::take(bytes))
            }
            _ => AlignedBytes::copy_of(&self),
        }
    }
}

impl From<AlignedBytes> for SharedBytes {
    fn from(bytes: AlignedBytes) -> Self {
        Self { range: 0..bytes.len(), block: Arc::new(Block::Owned(bytes)) }
    }
}

impl Default for SharedBytes {
    fn default() -> Self {
        AlignedBytes::default().into()
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &*self.block {
            Block::Owned(bytes) => &bytes[self.range.clone()],
            Block::Mapped(map) => &map[self.range.clone()],
        }
    }
}

impl fmt::Debug for SharedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes>", self.len())
    }
}
