//! Eigenvalues of Hermitian matrices, and singular values.
//!
//! Both reduce the matrix to two real diagonals, decompose those by divide and conquer, and carry
//! the vectors back. The diagonals are kept in `f64` whatever the type of the vectors.
//! faer's divide and conquer loses values and digits where many are equal.
//!
//! Invariant: the iterations see only finite matrices, scaled so that no product of two elements
//! overflows. Anything else gives NaN and a status of 1.

mod divide;
mod merge;
mod qr_iteration;
mod secular;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_traits::{Float, Zero};

use crate::field::{Field, double, real};
use crate::host::{Host, Result};
use crate::householder::Reflectors;
use crate::matrix::{SMALL, fill, hermitian_element, poison, set_identity, update};
use crate::reduction::{reduce_to_bidiagonal, reduce_to_tridiagonal};
use crate::scaling::{range_for_products, scale_into};
use crate::scratch::{Scratch, ScratchMatrix, by_columns};
use crate::work::Work;
use crate::{Info, Matrix, Side, Triangle, qr};

pub fn hermitian_eigen<T: Field>(
    host: &dyn Host,
    a: Matrix<&mut [T]>,
    triangle: Triangle,
    values: &mut [T::Re],
) -> Result<Info> {
    let (n, mut a) = (a.rows, a.view());
    if n == 0 {
        return Ok(0);
    }
    let mut lower = ScratchMatrix::zeros(host, n, n)?;
    let mut lower = lower.view();
    fill(lower.rb_mut(), |i, j| hermitian_element(a.rb(), triangle, i, j));
    let Some(scale) = scale_into(lower.rb_mut(), range_for_products()) else {
        return Ok(fail(values, [a]));
    };
    let mut taus = Scratch::zeros(host, n - 1)?;
    reduce_to_tridiagonal(host, lower.rb_mut(), &mut taus)?;
    let mut diagonals = diagonals(host, lower.rb(), lower.rb())?;
    let (d, e) = diagonals.split_at_mut(n);
    let mut z = ScratchMatrix::<T::Re>::zeros(host, n, n)?;
    if !divide::tridiagonal(host, d, e, z.view())? {
        return Ok(fail(values, [a]));
    }
    let order = sorted(host, d, scale, values, f64::total_cmp)?;
    by_columns(host, a.rb_mut(), |mut a| {
        embed(a.rb_mut(), z.read(), &order);
        Reflectors::new(lower.rb().get(1.., ..), &taus).apply(host, Side::Left, a.get_mut(1.., ..))
    })?;
    Ok(0)
}

pub fn svd<T: Field>(
    host: &dyn Host,
    a: Matrix<&[T]>,
    values: &mut [T::Re],
    vectors: Option<[Matrix<&mut [T]>; 2]>,
) -> Result<Info> {
    // With A = U S Wᵀ, where W is the conjugate of V, a transposition only swaps U and W.
    let (mut a, mut vectors) =
        (a.view(), vectors.map(|[u, vh]| [u.view(), vh.view().transpose_mut()]));
    if a.nrows() < a.ncols() {
        (a, vectors) = (a.transpose(), vectors.map(|[u, w]| [w, u]));
    }
    if values.is_empty() {
        vectors.into_iter().flatten().for_each(set_identity);
        return Ok(0);
    }
    let mut a = ScratchMatrix::copy_of(host, a)?;
    let Some(scale) = scale_into(a.view(), range_for_products()) else {
        return Ok(fail(values, vectors.into_iter().flatten()));
    };
    let Some([u, w]) = vectors else { return tall_svd(host, a.view(), scale, values, None) };
    by_columns(host, u, |mut u| {
        by_columns(host, w, |mut v| {
            let info = tall_svd(host, a.view(), scale, values, Some([u.rb_mut(), v.rb_mut()]))?;
            if !T::IS_REAL {
                update(v, T::conjugate);
            }
            Ok(info)
        })
    })
}

/// If `a` is much taller than wide, only the R of its QR factorisation is reduced.
fn tall_svd<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    scale: T::Re,
    values: &mut [T::Re],
    vectors: Option<[MatMut<T>; 2]>,
) -> Result<Info> {
    let (m, n) = a.shape();
    if !is_very_tall(m, n) {
        return svd_by_bidiagonal(host, a, scale, values, vectors);
    }
    let (mut taus, mut r) = (Scratch::zeros(host, n)?, ScratchMatrix::zeros(host, n, n)?);
    qr::factor(host, a.rb_mut(), &mut taus)?;
    fill(r.view(), |i, j| if i <= j { a[(i, j)] } else { T::zero() });
    let Some([mut u, mut v]) = vectors else {
        return svd_by_bidiagonal(host, r.view(), scale, values, None);
    };
    set_identity(u.rb_mut());
    let of_r = [u.rb_mut().get_mut(..n, ..n), v.rb_mut()];
    let info = svd_by_bidiagonal(host, r.view(), scale, values, Some(of_r))?;
    Reflectors::new(a.rb(), &taus).apply(host, Side::Left, u)?;
    Ok(info)
}

fn is_very_tall(rows: usize, columns: usize) -> bool {
    rows >= 2 * columns && rows > SMALL
}

fn svd_by_bidiagonal<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    scale: T::Re,
    values: &mut [T::Re],
    vectors: Option<[MatMut<T>; 2]>,
) -> Result<Info> {
    let n = a.ncols();
    let (mut taus, mut right) =
        (Scratch::zeros(host, 2 * n - 1)?, ScratchMatrix::zeros(host, n, n)?);
    let ((left_taus, right_taus), mut right) = (taus.split_at_mut(n), right.view());
    reduce_to_bidiagonal(host, a.rb_mut(), left_taus, right.rb_mut(), right_taus)?;
    let mut diagonals = diagonals(host, a.rb(), right.rb())?;
    let (d, e) = diagonals.split_at_mut(n);

    let mut both =
        ScratchMatrix::<T::Re>::zeros(host, if vectors.is_some() { n } else { 0 }, 2 * n)?;
    let (mut x, mut y) = both.view().split_at_col_mut(n);
    let has_converged = match vectors {
        Some(_) => divide::bidiagonal(host, d, e, x.rb_mut(), y.rb_mut())?,
        None => qr_iteration::bidiagonal(d, e, x.rb_mut(), y.rb_mut()),
    };
    if !has_converged {
        return Ok(fail(values, vectors.into_iter().flatten()));
    }
    let order = sorted(host, d, scale, values, |x, y| y.total_cmp(x))?;
    if let Some([mut u, mut v]) = vectors {
        embed(u.rb_mut(), x.rb(), &order);
        embed(v.rb_mut(), y.rb(), &order);
        Reflectors::new(a.rb(), left_taus).apply(host, Side::Left, u)?;
        let p = Reflectors::new(right.rb().get(1.., ..), right_taus);
        p.apply(host, Side::Left, v.get_mut(1.., ..))?;
    }
    Ok(0)
}

/// The diagonal of `a`, and after it the subdiagonal of `b`.
fn diagonals<T: Field>(host: &dyn Host, a: MatRef<T>, b: MatRef<T>) -> Result<Scratch<f64>> {
    let n = a.ncols();
    let element = |k| if k < n { a[(k, k)] } else { b[(k - n + 1, k - n)] };
    Scratch::from_fn(host, 2 * n - 1, |k| double(element(k).re()))
}

/// Writes the values in order, as they were before scaling, and gives the position of each in `found`.
fn sorted<R: Float>(
    host: &dyn Host,
    found: &[f64],
    scale: R,
    values: &mut [R],
    compare: impl Fn(&f64, &f64) -> std::cmp::Ordering,
) -> Result<Scratch<usize>> {
    let mut order = Scratch::from_fn(host, found.len(), |k| k)?;
    order.sort_unstable_by(|&j, &k| compare(&found[j], &found[k]).then(j.cmp(&k)));
    values.iter_mut().zip(&*order).for_each(|(value, &k)| *value = real(found[k] * double(scale)));
    Ok(order)
}

/// Makes `a` the identity, with the columns of `corner` in this order at its top left.
fn embed<T: Field>(mut a: MatMut<T>, corner: MatRef<T::Re>, order: &[usize]) {
    let n = order.len();
    if a.nrows() > n {
        set_identity(a.rb_mut());
    }
    fill(a.get_mut(..n, ..n), |i, j| T::new(corner[(i, order[j])], Zero::zero()));
}

fn fail<'a, T: Field>(
    values: &mut [T::Re],
    vectors: impl IntoIterator<Item = MatMut<'a, T>>,
) -> Info {
    values.fill(Float::nan());
    vectors.into_iter().for_each(poison);
    1
}

impl Work {
    /// `syevd`.
    pub fn hermitian_eigen(&mut self, n: usize) {
        self.tridiagonalise(n);
        self.divide(n, 1);
        self.multiply_by_q(Side::Left, [n.saturating_sub(1); 2], n);
    }

    /// `gesdd`, with so many vectors on the longer side, if any.
    pub fn svd(&mut self, rows: usize, columns: usize, vectors: Option<usize>) {
        let (m, n) = (rows.max(columns), rows.min(columns));
        if is_very_tall(m, n) {
            self.qr(m, n);
            self.svd(n, n, vectors.and(Some(n)));
            return self.multiply_by_q(Side::Left, [m, n], vectors.unwrap_or(0));
        }
        self.bidiagonalise(m, n);
        let Some(vectors) = vectors else { return self.qr_iteration(n, 0) };
        self.divide(n, 2);
        self.multiply_by_q(Side::Left, [m, n], vectors);
        self.multiply_by_q(Side::Left, [n.saturating_sub(1); 2], n);
    }
}
