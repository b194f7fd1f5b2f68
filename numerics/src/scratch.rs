//! Working memory. All of it is asked for here, so that a lack of it is an error.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};

use crate::host::{Block, Error, Host, Result, for_each};
use crate::matrix::{SMALL, copy_on_threads};

/// A smaller block does not come from the host, and its thread keeps it for the next call.
const LARGE_BYTES: usize = 1 << 16;

const CACHE_LINE: usize = 64;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A slice that starts on a cache line.
pub struct Scratch<T> {
    small: Vec<u8>,
    /// It takes the place of `small`.
    large: Option<Block>,
    contents: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod + Send> Scratch<T> {
    /// Room that holds whatever was there before.
    #[inline]
    pub fn arbitrary(host: &dyn Host, count: usize) -> Result<Self> {
        let bytes = count.saturating_mul(size_of::<T>());
        let padded = bytes.saturating_add(CACHE_LINE);
        let (small, large) = match padded {
            ..LARGE_BYTES => (spare(padded)?, None),
            _ => (Vec::new(), Some(host.allocate(padded)?)),
        };
        let address = large.as_ref().map_or(small.as_ptr(), |large| large.as_ptr()).addr();
        let start = address.wrapping_neg() % CACHE_LINE;
        Ok(Self { small, large, contents: start..start + bytes, element: PhantomData })
    }

    pub fn zeros(host: &dyn Host, count: usize) -> Result<Self> {
        let mut scratch = Self::arbitrary(host, count)?;
        let bytes = cast_slice_mut::<T, u8>(&mut scratch);
        if bytes.len() < LARGE_BYTES {
            bytes.fill(0);
            return Ok(scratch);
        }
        let chunks = bytes.chunks_mut(LARGE_BYTES);
        for_each(host, chunks.len(), LARGE_BYTES / 8, chunks, |chunk| {
            chunk.fill(0);
            Ok(())
        })?;
        Ok(scratch)
    }

    pub fn from_fn(host: &dyn Host, count: usize, element: impl Fn(usize) -> T) -> Result<Self> {
        let mut scratch = Self::arbitrary(host, count)?;
        scratch.iter_mut().enumerate().for_each(|(index, x)| *x = element(index));
        Ok(scratch)
    }
}

#[inline]
fn spare(bytes: usize) -> Result<Vec<u8>> {
    let mut block = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    if block.len() < bytes {
        block.try_reserve_exact(bytes - block.len()).map_err(|_| Error::OutOfMemory(bytes))?;
        block.resize(bytes, 0);
    }
    Ok(block)
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        let bytes: &[u8] = if let Some(large) = &self.large { large } else { &self.small };
        cast_slice(&bytes[self.contents.clone()])
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] =
            if let Some(large) = &mut self.large { large } else { &mut self.small };
        cast_slice_mut(&mut bytes[self.contents.clone()])
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        if self.large.is_none() {
            SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.small)));
        }
    }
}

/// A matrix whose columns are slices.
pub struct ScratchMatrix<T> {
    elements: Scratch<T>,
    rows: usize,
    columns: usize,
    stride: usize,
}

impl<T: Pod + Send + Sync> ScratchMatrix<T> {
    pub fn arbitrary(host: &dyn Host, rows: usize, columns: usize) -> Result<Self> {
        Self::new(rows, columns, |count| Scratch::arbitrary(host, count))
    }

    pub fn zeros(host: &dyn Host, rows: usize, columns: usize) -> Result<Self> {
        Self::new(rows, columns, |count| Scratch::zeros(host, count))
    }

    pub fn copy_of(host: &dyn Host, a: MatRef<T>) -> Result<Self> {
        let mut scratch = Self::arbitrary(host, a.nrows(), a.ncols())?;
        copy_on_threads(host, scratch.view(), a)?;
        Ok(scratch)
    }

    fn new(
        rows: usize,
        columns: usize,
        make: impl FnOnce(usize) -> Result<Scratch<T>>,
    ) -> Result<Self> {
        // With an odd number of cache lines to a column, a row spreads over the sets of the cache.
        let line = CACHE_LINE / size_of::<T>();
        let stride = if rows <= SMALL { rows } else { (rows.div_ceil(line) | 1) * line };
        Ok(Self { elements: make(stride.saturating_mul(columns))?, rows, columns, stride })
    }

    pub fn view(&mut self) -> MatMut<'_, T> {
        MatMut::from_column_major_slice_mut(&mut self.elements, self.stride, self.columns)
            .subrows_mut(0, self.rows)
    }

    pub fn read(&self) -> MatRef<'_, T> {
        MatRef::from_column_major_slice(&self.elements, self.stride, self.columns)
            .subrows(0, self.rows)
    }
}

/// Works on `a` in place if its columns are slices, and otherwise on a copy that is written back.
#[inline]
pub fn by_columns<T: Pod + Send + Sync, R>(
    host: &dyn Host,
    mut a: MatMut<T>,
    work: impl FnOnce(MatMut<T>) -> Result<R>,
) -> Result<R> {
    let mut scratch = None;
    let result = work(match a.row_stride() {
        1 => a.rb_mut(),
        _ => scratch.insert(ScratchMatrix::copy_of(host, a.rb())?).view(),
    })?;
    if let Some(scratch) = scratch {
        copy_on_threads(host, a, scratch.read())?;
    }
    Ok(result)
}

/// Tells whether the system has so much memory just now, for a crate that aborts if it has not.
pub fn probe(bytes: usize) -> Result {
    let mut block = Vec::<u8>::new();
    block.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory(bytes))?;
    // An allocation that nothing sees may be optimised away.
    std::hint::black_box(&mut block);
    Ok(())
}
