//! Matrices as callers hold them, and the operations on columns that small routines are made of.

use faer::linalg::matmul::dot::inner_prod;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColMut, ColRef, Conj, MatMut, MatRef};
use num_traits::Float;

use crate::field::Field;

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

/// Up to this size, plain loops beat the set-up of faer's blocked and vectorised routines.
pub(crate) const SMALL: usize = 16;

/// The inner product, with `x` conjugated.
pub(crate) fn dot<T: Field>(x: ColRef<T>, y: ColRef<T>) -> T {
    if x.nrows() > SMALL {
        return inner_prod(x.transpose(), Conj::Yes, y, Conj::No);
    }
    (0..x.nrows()).fold(T::zero(), |sum, i| sum + x[i].conjugate() * y[i])
}

/// `y -= x * factor`.
pub(crate) fn subtract_multiple<T: Field>(mut y: ColMut<T>, x: ColRef<T>, factor: T) {
    if let (Some(y), Some(x)) = (y.rb_mut().try_as_col_major_mut(), x.try_as_col_major()) {
        y.as_slice_mut().iter_mut().zip(x.as_slice()).for_each(|(y, &x)| *y -= x * factor);
    } else {
        y.iter_mut().zip(x.iter()).for_each(|(y, &x)| *y -= x * factor);
    }
}

pub(crate) fn update<T: Field>(a: MatMut<T>, new: impl Fn(T) -> T) {
    a.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|x| *x = new(*x));
}

pub(crate) fn fill<T: Field>(mut a: MatMut<T>, element: impl Fn(usize, usize) -> T) {
    for j in 0..a.ncols() {
        (0..a.nrows()).for_each(|i| a[(i, j)] = element(i, j));
    }
}

pub(crate) fn set_identity<T: Field>(a: MatMut<T>) {
    fill(a, |i, j| if i == j { T::one() } else { T::zero() });
}

/// Divides `a` by a power of two near its largest element, and gives that; none if `a` is not finite.
pub(crate) fn normalise<T: Field>(a: MatMut<T>) -> Option<T::Re> {
    let tiny = T::Re::min_positive_value();
    let largest = (a.rb().col_iter().flat_map(|column| column.iter()))
        .flat_map(|x| [x.re(), x.im()])
        .try_fold(tiny, |most, x| x.is_finite().then(|| most.max(x.abs())))?;
    let scale = largest.min(tiny.recip()).log2().floor().exp2();
    update(a, |x| x.scaled(scale.recip()));
    Some(scale)
}

/// The position of the first of the largest values.
pub(crate) fn position_of_largest<R: PartialOrd>(values: impl Iterator<Item = R>) -> usize {
    let largest = values.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
    largest.map_or(0, |(position, _)| position)
}
