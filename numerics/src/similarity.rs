//! Reductions by reflectors from both sides, which keep a matrix's eigenvalues.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColRef, MatMut};

use crate::field::{Field, real};
use crate::householder::{make_reflector, reflect_columns, reflect_rows};
use crate::matrix::{dot, subtract_multiple};
use crate::scratch::with_matrix;
use crate::{Matrix, Triangle};

pub fn hessenberg<T: Field>(a: Matrix<&mut [T]>, active: Range<usize>, taus: &mut [T]) {
    let mut a = a.view();
    taus.fill(T::zero());
    for (k, tau) in
        taus.iter_mut().enumerate().take(active.end.saturating_sub(1)).skip(active.start)
    {
        *tau = clear_below_subdiagonal(a.rb_mut(), k, active.end);
    }
}

/// Clears column `k` up to row `end`, and leaves the reflector that did it there.
pub fn clear_below_subdiagonal<T: Field>(a: MatMut<T>, k: usize, end: usize) -> T {
    let (mut done, mut rest) = a.split_at_col_mut(k + 1);
    let tau = make_reflector(done.rb_mut().get_mut(k + 1..end, k));
    let tail = done.rb().get(k + 2..end, k);
    reflect_rows(tail, tau, rest.rb_mut().get_mut(..end, ..end - k - 1));
    reflect_columns(tail, tau.conjugate(), rest.get_mut(k + 1..end, ..));
    tau
}

pub fn tridiagonalise<T: Field>(
    a: Matrix<&mut [T]>,
    triangle: Triangle,
    diagonal: &mut [T::Re],
    off_diagonal: &mut [T::Re],
    taus: &mut [T],
) {
    // The upper form is the lower one, read from the far corner.
    let mut a = match triangle {
        Triangle::Lower => a.view(),
        Triangle::Upper => a.view().reverse_rows_and_cols_mut(),
    };
    for k in 0..taus.len() {
        let (mut first, rest) = a.rb_mut().get_mut(k + 1.., k..).split_at_col_mut(1);
        taus[k] = make_reflector(first.rb_mut().col_mut(0));
        off_diagonal[k] = first[(0, 0)].re();
        reflect_hermitian(first.rb().get(1.., 0), taus[k], rest);
    }
    for (k, value) in diagonal.iter_mut().enumerate() {
        *value = a[(k, k)].re();
        a[(k, k)] = T::of_real(*value);
    }
    if triangle == Triangle::Upper {
        diagonal.reverse();
        off_diagonal.reverse();
        taus.reverse();
    }
}

/// `a = Hᴴ a H` on the lower triangle, as the update `a -= v wᴴ + w vᴴ`.
fn reflect_hermitian<T: Field>(tail: ColRef<T>, tau: T, mut a: MatMut<T>) {
    let n = a.nrows();
    with_matrix(n, 2, |vectors: MatMut<T>| {
        let (mut v, mut w) = vectors.two_cols_mut(0, 1);
        (0..n).for_each(|i| v[i] = if i == 0 { T::one() } else { tail[i - 1] });
        let v = v.rb();
        for j in 0..n {
            let below = a.rb().get(j + 1.., j);
            w[j] += tau * (v[j].scaled(a[(j, j)].re()) + dot(below, v.get(j + 1..)));
            subtract_multiple(w.rb_mut().get_mut(j + 1..), below, -tau * v[j]);
        }
        let correction = tau.scaled(real(0.5)) * dot(w.rb(), v);
        subtract_multiple(w.rb_mut(), v, correction);
        for j in 0..n {
            subtract_multiple(a.rb_mut().get_mut(j.., j), v.get(j..), w[j].conjugate());
            subtract_multiple(a.rb_mut().get_mut(j.., j), w.rb().get(j..), v[j].conjugate());
        }
    });
}
