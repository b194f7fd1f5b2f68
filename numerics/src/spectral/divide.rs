//! Divide and conquer: Cuppen's for a symmetric tridiagonal matrix, and Gu and Eisenstat's for an
//! upper bidiagonal one.
//!
//! Each decomposes two halves, in whose vectors the whole is diagonal but for a term of rank one.
//! `d` is the diagonal and `e` the other. The vectors must start as zeros; the values are left in
//! `d`, in no order. Each tells whether it converged.

use std::f64::consts::SQRT_2;

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use num_traits::Float;

use super::merge::{Problem, merge};
use super::qr_iteration::{self, Rotation};
use crate::field::{Field, double};
use crate::host::{Host, Result};
use crate::matrix::set_identity;
use crate::scratch::Scratch;
use crate::work::Work;

/// Up to this size the QR iteration is faster.
const LEAF: usize = 32;

pub fn tridiagonal<R: Field + Float>(
    host: &dyn Host,
    d: &mut [f64],
    e: &mut [f64],
    mut q: MatMut<R>,
) -> Result<bool> {
    let n = d.len();
    if n <= LEAF {
        set_identity(q.rb_mut());
        return Ok(qr_iteration::tridiagonal(d, e, q));
    }
    // T = diag(T₁, T₂) + |β| w wᵀ, where w is 1 before the cut and the sign of β after it.
    let (cut, beta) = (n / 2, e[n / 2 - 1]);
    d[cut - 1] -= beta.abs();
    d[cut] -= beta.abs();
    let (first, _, _, second) = q.rb_mut().split_at_mut(cut, cut);
    if !(tridiagonal(host, &mut d[..cut], &mut e[..cut - 1], first)?
        && tridiagonal(host, &mut d[cut..], &mut e[cut..], second)?)
    {
        return Ok(false);
    }
    let coupling = |j| match j < cut {
        true => SQRT_2 * beta.abs() * double(q[(cut - 1, j)]),
        false => SQRT_2 * beta * double(q[(cut, j)]),
    };
    let mut z = Scratch::from_fn(host, n, coupling)?;
    merge(host, Problem::Eigen { length: 2.0 * beta.abs() }, cut, d, &mut z, &mut [q])?;
    Ok(true)
}

/// If `e` is as long as `d`, the matrix has one column more than rows. The last column of `v` is
/// then the vector that it takes to zero.
pub fn bidiagonal<R: Field + Float>(
    host: &dyn Host,
    d: &mut [f64],
    e: &mut [f64],
    mut u: MatMut<R>,
    mut v: MatMut<R>,
) -> Result<bool> {
    let (n, is_wide) = (d.len(), e.len() == d.len());
    if n <= LEAF {
        set_identity(u.rb_mut());
        set_identity(v.rb_mut());
        if is_wide {
            clear_last_column(d, e, v.rb_mut());
        }
        return Ok(qr_iteration::bidiagonal(d, &mut e[..n - 1], u, v));
    }
    // Row `middle` joins a wide matrix above it to one below.
    let (middle, cut) = (n / 2, n / 2 + 1);
    let (alpha, beta) = (std::mem::take(&mut d[middle]), e[middle]);
    let (first_u, _, _, second_u) = u.rb_mut().split_at_mut(cut, cut);
    let (first_v, _, _, second_v) = v.rb_mut().split_at_mut(cut, cut);
    let first_u = first_u.get_mut(..middle, ..middle);
    if !(bidiagonal(host, &mut d[..middle], &mut e[..middle], first_u, first_v)?
        && bidiagonal(host, &mut d[cut..], &mut e[cut..], second_u, second_v)?)
    {
        return Ok(false);
    }
    u[(middle, middle)] = R::one();
    let coupling = |j| match j < cut {
        true => alpha * double(v[(middle, j)]),
        false => beta * double(v[(cut, j)]),
    };
    let mut z = Scratch::from_fn(host, v.ncols(), coupling)?;
    if is_wide {
        let rotation;
        (rotation, z[middle]) = Rotation::onto_first(z[middle], z[n]);
        rotation.turn_columns(v.rb_mut(), middle, n);
    }
    let mut vectors = [v.rb_mut().get_mut(.., ..n), u.rb_mut()];
    merge(host, Problem::Singular { row: middle }, cut, d, &mut z[..n], &mut vectors)?;
    Ok(true)
}

/// Turns the one element of a wide matrix's last column up and out of it.
fn clear_last_column<R: Float>(d: &mut [f64], e: &mut [f64], mut v: MatMut<R>) {
    let n = d.len();
    let mut stray = e[n - 1];
    for k in (0..n).rev() {
        let rotation;
        (rotation, d[k]) = Rotation::onto_first(d[k], stray);
        rotation.turn_columns(v.rb_mut(), k, n);
        if k > 0 {
            (stray, e[k - 1]) = (-rotation.s * e[k - 1], rotation.c * e[k - 1]);
        }
    }
}

impl Work {
    /// With one set of vectors, or two.
    pub(super) fn divide(&mut self, n: usize, sets: usize) {
        if n <= LEAF {
            return self.qr_iteration(n, sets);
        }
        self.divide(n / 2, sets);
        self.divide(n - n / 2, sets);
        self.merge(n, sets);
    }
}
