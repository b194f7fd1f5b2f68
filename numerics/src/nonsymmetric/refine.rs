//! Mends the eigenvectors that balancing has spoiled.
//!
//! Undoing the scaling may magnify the errors of a vector more than the vector itself. Such a vector
//! takes a step of inverse iteration with the matrix as it was given, and keeps its eigenvalue.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_complex::Complex;
use num_traits::{Float, Zero};

use super::decompose;
use super::eigenvectors::{Packed, element, mirrored_adjoint, reverse_rows};
use crate::Side;
use crate::field::{Field, real, size};
use crate::host::{Host, Result};
use crate::matrix::{copy, slice, update};
use crate::product::{Update, adjoint, multiply, plain};
use crate::scaling::{range_for_products, scale_into};
use crate::scratch::ScratchMatrix;
use crate::vector::norm;

/// The residuals, in rounding errors for each row, beyond which a vector is mended, and beyond
/// which a mended one shows that its eigenvalue is at fault.
const SPOILED: f64 = 2.0;
const HOPELESS: f64 = 4.0;

/// Mends the packed vectors `x` of `a`, and tells whether all are now good. The eigenvalues are
/// `values` times both `scales`.
pub fn refine<T: Field>(
    host: &dyn Host,
    a: MatRef<T>,
    values: &[Complex<T::Re>],
    scales: [T::Re; 2],
    side: Side,
    mut x: MatMut<T>,
) -> Result<bool> {
    let n = values.len();
    // The left vectors are the right ones of the adjoint.
    let mut b = ScratchMatrix::copy_of(host, if side == Side::Left { a.transpose() } else { a })?;
    let Some(unit) = scale_into(b.view(), range_for_products()) else { return Ok(false) };
    if side == Side::Left {
        update(b.view(), T::conjugate);
    }
    let value = |k: usize| {
        let value = values[k].scale(scales[0] / unit * scales[1]);
        if side == Side::Left { value.conj() } else { value }
    };
    let vectors = || {
        (0..n).filter_map(|k| match values[k].im {
            im if !T::IS_REAL || im.is_zero() => Some((k..k + 1, value(k))),
            im => im.is_sign_positive().then(|| (k..k + 2, value(k))),
        })
    };
    vectors().for_each(|(columns, _)| normalise(x.rb_mut().get_mut(.., columns)));
    let residuals = Residuals::of(host, b.read(), x.rb())?;
    let mut spoiled =
        vectors().filter(|(k, value)| !residuals.is_within(SPOILED, k, *value)).peekable();
    if spoiled.peek().is_none() {
        return Ok(true);
    }

    let (mut t, mut z) =
        (ScratchMatrix::copy_of(host, b.read())?, ScratchMatrix::zeros(host, n, n)?);
    if !decompose(host, t.view(), 0..n, z.view(), &mut [])? {
        return Ok(false);
    }
    let (mut mirrored, mut room) =
        (ScratchMatrix::zeros(host, n, n)?, ScratchMatrix::zeros(host, n, 2)?);
    mirrored_adjoint(mirrored.view(), t.read());
    let mut mended = ScratchMatrix::copy_of(host, x.rb())?;
    for (columns, value) in spoiled {
        // Solving with the adjoint first leads to the vector with the least residual, even where
        // the eigenvalue is defective.
        let (mut y, x) =
            (room.view().subcols_mut(0, columns.len()), mended.view().get_mut(.., columns));
        multiply(host, y.rb_mut(), Update::Replace, adjoint(z.read()), plain(x.rb()))?;
        for (t, value) in [(mirrored.read(), value.conj()), (t.read(), value)] {
            reverse_rows(y.rb_mut());
            Packed(y.rb_mut()).substitute(t, value);
            normalise(y.rb_mut());
        }
        multiply(host, x, Update::Replace, plain(z.read()), plain(y.rb()))?;
    }
    copy(x.rb_mut(), mended.read());
    let residuals = Residuals::of(host, b.read(), x.rb())?;
    Ok(vectors().all(|(columns, value)| residuals.is_within(HOPELESS, &columns, value)))
}

fn normalise<T: Field>(x: MatMut<T>) {
    let length = x.rb().col_iter().map(|part| norm(slice(part))).fold(T::Re::zero(), Float::hypot);
    update(x, |x| T::new(x.re() / length, x.im() / length));
}

/// What it takes to measure `a x - λ x`.
struct Residuals<'a, T: Field> {
    x: MatRef<'a, T>,
    product: ScratchMatrix<T>,
    /// The 1-norm of the matrix.
    norm: T::Re,
}

impl<'a, T: Field> Residuals<'a, T> {
    fn of(host: &dyn Host, a: MatRef<T>, x: MatRef<'a, T>) -> Result<Self> {
        let mut product = ScratchMatrix::arbitrary(host, x.nrows(), x.ncols())?;
        multiply(host, product.view(), Update::Replace, plain(a), plain(x))?;
        let sums =
            a.col_iter().map(|column| column.iter().fold(T::Re::zero(), |sum, x| sum + x.size()));
        Ok(Self { x, product, norm: sums.fold(T::Re::zero(), Float::max) })
    }

    fn is_within(&self, errors: f64, columns: &Range<usize>, value: Complex<T::Re>) -> bool {
        let [x, product] = [self.x, self.product.read()].map(|a| a.get(.., columns.clone()));
        let (mut residual, mut length) = (T::Re::zero(), T::Re::zero());
        for i in 0..x.nrows() {
            residual += size(element(product, i) - value * element(x, i));
            length += size(element(x, i));
        }
        // The smallest matrices have more errors for each row.
        residual
            <= real::<T::Re>(errors * (x.nrows() + 3) as f64)
                * T::Re::epsilon()
                * self.norm
                * length
    }
}
