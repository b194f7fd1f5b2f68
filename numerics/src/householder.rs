//! Householder reflectors as LAPACK defines them: `H = I - tau v vᴴ`, where `v` starts with a 1
//! that is not stored.
//!
//! faer's reflectors differ for complex numbers, and programs see the reflectors themselves.

use std::cmp::Ordering;

use faer::linalg::matmul::{matmul, matmul_with_conj};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, ColRef, Conj, Mat, MatMut, MatRef, Par};
use num_traits::{Float, Zero};

use crate::field::Field;
use crate::matrix::{SMALL, dot, subtract_multiple};

/// The number of reflectors that are applied together.
pub const BLOCK: usize = 32;

/// Finds the reflector whose adjoint leaves only a real first element of `x`, and gives its `tau`.
/// That element is written first in `x`, and the stored part of `v` after it.
pub fn make_reflector<T: Field>(mut x: ColMut<T>) -> T {
    let head = x[0];
    let tail_norm = norm(x.rb().get(1..));
    if tail_norm.is_zero() && head.im().is_zero() {
        return T::zero();
    }
    let length = head.modulus().hypot(tail_norm);
    // A subnormal length has too few digits to make the reflector orthogonal.
    let small = T::Re::min_positive_value() / T::Re::epsilon();
    if length < small {
        x.rb_mut().iter_mut().for_each(|x| *x = x.scaled(small.recip()));
        let tau = make_reflector(x.rb_mut());
        x[0] = x[0].scaled(small);
        return tau;
    }
    let image = T::of_real(-length.copysign(head.re()));
    x.rb_mut().iter_mut().for_each(|x| *x = x.over(head - image));
    x[0] = image;
    (image - head).over(image)
}

/// The Euclidean norm, without overflow or underflow on the way.
pub fn norm<T: Field>(x: ColRef<T>) -> T::Re {
    let square = dot(x, x).re();
    let is_accurate = square.is_finite() && square > T::Re::min_positive_value().sqrt();
    if is_accurate {
        square.sqrt()
    } else {
        x.iter().fold(Zero::zero(), |n, x| x.modulus().hypot(n))
    }
}

/// `c = H c`.
pub fn reflect_columns<T: Field>(tail: ColRef<T>, tau: T, c: MatMut<T>) {
    if tau.is_zero() {
        return;
    }
    for mut column in c.col_iter_mut() {
        let weight = tau * (column[0] + dot(tail, column.rb().get(1..)));
        column[0] -= weight;
        subtract_multiple(column.get_mut(1..), tail, weight);
    }
}

/// `c = c H`.
pub fn reflect_rows<T: Field>(tail: ColRef<T>, tau: T, c: MatMut<T>) {
    for mut row in c.row_iter_mut() {
        let weight = tau * (0..tail.nrows()).fold(row[0], |sum, k| sum + row[k + 1] * tail[k]);
        row[0] -= weight;
        (0..tail.nrows()).for_each(|k| row[k + 1] -= weight * tail[k].conjugate());
    }
}

/// Multiplies `c` from the left by the product of the reflectors that lie below the diagonal of
/// `reflectors`, or by its adjoint.
pub fn reflect_by_block<T: Field>(
    reflectors: MatRef<T>,
    taus: &[T],
    adjoint: bool,
    mut c: MatMut<T>,
) {
    let count = taus.len();
    if c.nrows() <= 2 * SMALL || c.ncols() <= SMALL {
        for step in 0..count {
            let k = if adjoint { step } else { count - 1 - step };
            let tau = if adjoint { taus[k].conjugate() } else { taus[k] };
            reflect_columns(reflectors.get(k + 1.., k), tau, c.rb_mut().get_mut(k.., ..));
        }
        return;
    }
    // The product is I - V T Vᴴ, with T upper triangular.
    let v = Mat::from_fn(c.nrows(), count, |i, j| match i.cmp(&j) {
        Ordering::Less => T::zero(),
        Ordering::Equal => T::one(),
        Ordering::Greater => reflectors[(i, j)],
    });
    let overlaps = product(v.rb(), true, v.rb());
    let mut t = Mat::<T>::zeros(count, count);
    for (j, &tau) in taus.iter().enumerate() {
        for i in 0..j {
            t[(i, j)] = -tau * (i..j).fold(T::zero(), |sum, k| sum + t[(i, k)] * overlaps[(k, j)]);
        }
        t[(j, j)] = tau;
    }
    let weights = product(t.rb(), adjoint, product(v.rb(), true, c.rb()).rb());
    matmul(c, Accum::Add, v.rb(), weights.rb(), -T::one(), Par::Seq);
}

fn product<T: Field>(a: MatRef<T>, adjoint: bool, b: MatRef<T>) -> Mat<T> {
    let (a, conj) = if adjoint { (a.transpose(), Conj::Yes) } else { (a, Conj::No) };
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    let (out, one) = (c.as_mut(), T::one());
    matmul_with_conj(out, Accum::Replace, a, conj, b, Conj::No, one, Par::Seq);
    c
}
