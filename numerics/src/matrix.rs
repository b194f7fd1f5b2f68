//! Matrices as callers hold them, and ways to read and move their elements.

use faer::reborrow::ReborrowMut;
use faer::{ColMut, ColRef, MatMut, MatRef};
use num_traits::Float;

use crate::field::Field;
use crate::host::{Host, Result, for_each};

/// A matrix in a slice.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<S> {
    /// The elements, with no gaps.
    pub elements: S,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Whether the slice holds one row after the other. Columns, LAPACK's order, are faster.
    pub is_row_major: bool,
}

/// The half of a square matrix that holds its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// Where a matrix stands in a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// It is the first factor.
    Left,
    /// It is the second factor.
    Right,
}

/// What is done to a matrix before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transposition {
    /// Nothing.
    None,
    /// It is transposed.
    Transpose,
    /// It is transposed and conjugated.
    Adjoint,
}

impl<'a, T> Matrix<&'a [T]> {
    pub(crate) fn view(self) -> MatRef<'a, T> {
        if self.is_row_major {
            MatRef::from_row_major_slice(self.elements, self.rows, self.columns)
        } else {
            MatRef::from_column_major_slice(self.elements, self.rows, self.columns)
        }
    }
}

impl<'a, T> Matrix<&'a mut [T]> {
    pub(crate) fn view(self) -> MatMut<'a, T> {
        if self.is_row_major {
            MatMut::from_row_major_slice_mut(self.elements, self.rows, self.columns)
        } else {
            MatMut::from_column_major_slice_mut(self.elements, self.rows, self.columns)
        }
    }
}

/// Up to this size, plain loops beat the set-up of blocked routines.
pub(crate) const SMALL: usize = 16;

/// Where a recursive routine cuts a size that is more than [`SMALL`].
pub(crate) fn first_half(size: usize) -> usize {
    (size / 2).next_multiple_of(SMALL)
}

/// A column of a matrix that is stored by columns.
#[inline]
pub(crate) fn slice<T>(column: ColRef<'_, T>) -> &[T] {
    column.try_as_col_major().expect("the matrix is stored by columns").as_slice()
}

#[inline]
pub(crate) fn slice_mut<T>(column: ColMut<'_, T>) -> &mut [T] {
    column.try_as_col_major_mut().expect("the matrix is stored by columns").as_slice_mut()
}

/// The columns of `a` in strips of this width, each with the position of its first.
pub(crate) fn strips<T>(a: MatMut<'_, T>, width: usize) -> impl Iterator<Item = Strip<'_, T>> {
    let starts = (0..a.ncols()).step_by(width);
    starts.scan(Some(a), move |rest, start| {
        let (strip, later) = rest.take().map(|a| {
            let width = width.min(a.ncols());
            a.split_at_col_mut(width)
        })?;
        *rest = Some(later);
        Some((start, strip))
    })
}

pub(crate) type Strip<'a, T> = (usize, MatMut<'a, T>);

pub(crate) fn update<T: Copy>(a: MatMut<T>, new: impl Fn(T) -> T) {
    let a = if a.col_stride() == 1 && a.row_stride() != 1 { a.transpose_mut() } else { a };
    a.col_iter_mut().for_each(|column| column.iter_mut().for_each(|x| *x = new(*x)));
}

pub(crate) fn fill<T>(mut a: MatMut<T>, element: impl Fn(usize, usize) -> T) {
    for j in 0..a.ncols() {
        (0..a.nrows()).for_each(|i| a[(i, j)] = element(i, j));
    }
}

pub(crate) fn copy<T: Copy>(mut to: MatMut<T>, from: MatRef<T>) {
    if to.row_stride() == 1 && from.row_stride() == 1 {
        let columns = to.col_iter_mut().zip(from.col_iter());
        return columns.for_each(|(to, from)| slice_mut(to).copy_from_slice(slice(from)));
    }
    // A band of rows at a time, so that a transposition uses whole cache lines.
    for start in (0..to.nrows()).step_by(2 * SMALL) {
        let band = start..to.nrows().min(start + 2 * SMALL);
        fill(to.rb_mut().get_mut(band, ..), |i, j| from[(start + i, j)]);
    }
}

pub(crate) fn copy_on_threads<T: Copy + Send + Sync>(
    host: &dyn Host,
    to: MatMut<T>,
    from: MatRef<T>,
) -> Result {
    if to.ncols() <= SMALL {
        copy(to, from);
        return Ok(());
    }
    for_each(host, to.ncols().div_ceil(SMALL), SMALL * to.nrows(), strips(to, SMALL), |(j, to)| {
        let width = to.ncols();
        copy(to, from.subcols(j, width));
        Ok(())
    })
}

pub(crate) fn swap_columns<T>(a: MatMut<T>, j: usize, k: usize) {
    if j != k {
        let (x, y) = a.two_cols_mut(j, k);
        x.iter_mut().zip(y.iter_mut()).for_each(|(x, y)| std::mem::swap(x, y));
    }
}

pub(crate) fn set_identity<T: Field>(mut a: MatMut<T>) {
    update(a.rb_mut(), |_| T::zero());
    (0..a.nrows().min(a.ncols())).for_each(|k| a[(k, k)] = T::one());
}

/// Marks the result of a routine that failed.
pub(crate) fn poison<T: Field>(a: MatMut<T>) {
    update(a, |_| T::new(Float::nan(), Float::nan()));
}

/// The position of the first of the largest values.
pub(crate) fn position_of_largest<R: PartialOrd>(values: impl Iterator<Item = R>) -> usize {
    let largest = values.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
    largest.map_or(0, |(position, _)| position)
}

/// An element of the lower triangle of the Hermitian matrix that this triangle of `a` stands for.
pub(crate) fn hermitian_element<T: Field>(
    a: MatRef<T>,
    triangle: Triangle,
    i: usize,
    j: usize,
) -> T {
    match triangle {
        _ if i < j => T::zero(),
        _ if i == j => T::of_real(a[(i, i)].re()),
        Triangle::Lower => a[(i, j)],
        Triangle::Upper => a[(j, i)].conjugate(),
    }
}
