//! The implicit QR iteration on a symmetric tridiagonal or an upper bidiagonal matrix.
//!
//! `d` is the diagonal, `e` the other, and each rotation is also made on the columns of the vectors.
//! The values come in no order. A graded block is swept from its large end, so that the small values
//! keep their digits.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use num_traits::Float;

use crate::field::{double, real, safe_minimum};
use crate::matrix::{slice_mut, update};
use crate::scaling::power_of_two;
use crate::simd::vectorised;
use crate::work::{Work, volume};

/// A value takes two or three sweeps; a matrix that has taken this many for each never will converge.
const MAX_SWEEPS: usize = 100;

/// After so many sweeps on one block, its largest element decides what is negligible. That ends a
/// stall in which the bulge underflows before it reaches the small end.
const PATIENCE: usize = 30;

/// A plane rotation, which takes `(x, y)` to `(c x + s y, c y - s x)`.
#[derive(Clone, Copy)]
pub struct Rotation {
    pub c: f64,
    pub s: f64,
}

impl Rotation {
    /// The rotation that takes `(x, y)` to `(r, 0)`, and that `r`.
    #[inline]
    pub fn onto_first(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if y == 0.0 {
            (Self { c: 1.0, s: 0.0 }, x)
        } else if square > safe_minimum() && square.is_finite() {
            let r = square.sqrt();
            (Self { c: x / r, s: y / r }, r)
        } else {
            Self::onto_first_scaled(x, y)
        }
    }

    #[cold]
    fn onto_first_scaled(x: f64, y: f64) -> (Self, f64) {
        let scale = power_of_two(x.abs().max(y.abs()));
        let (x, y) = (x / scale, y / scale);
        let r = x.hypot(y);
        (Self { c: x / r, s: y / r }, r * scale)
    }

    #[inline]
    fn of(self, x: f64, y: f64) -> (f64, f64) {
        (self.c * x + self.s * y, self.c * y - self.s * x)
    }

    #[inline(always)]
    pub fn turn_columns<R: Float>(self, a: MatMut<R>, j: usize, k: usize) {
        if a.nrows() > 0 {
            let ((x, y), c, s) = (a.two_cols_mut(j, k), real::<R>(self.c), real::<R>(self.s));
            for (x, y) in slice_mut(x).iter_mut().zip(slice_mut(y)) {
                (*x, *y) = (c * *x + s * *y, c * *y - s * *x);
            }
        }
    }
}

/// Tells whether it converged.
pub fn tridiagonal<R: Float>(d: &mut [f64], e: &mut [f64], mut z: MatMut<R>) -> bool {
    let tolerance = (double(R::epsilon()) / 2.0).powi(2);
    iterate(d, e, |d, e, block, is_reversed| {
        let mut has_split = false;
        for (k, e) in e.iter_mut().enumerate() {
            if *e * *e <= tolerance * (d[k] * d[k + 1]).abs() + f64::MIN_POSITIVE {
                (*e, has_split) = (0.0, true);
            }
        }
        if !has_split {
            vectorised(
                #[inline(always)]
                || tridiagonal_sweep(d, e, oriented(z.rb_mut(), block, is_reversed)),
            );
        }
    })
}

/// Tells whether it converged. Each singular value is accurate in proportion to itself, by the
/// method of Demmel and Kahan.
pub fn bidiagonal<R: Float>(
    d: &mut [f64],
    e: &mut [f64],
    mut u: MatMut<R>,
    mut v: MatMut<R>,
) -> bool {
    let epsilon = double(R::epsilon());
    let tolerance = (epsilon / 2.0).max(4.0 * f64::EPSILON);
    let has_converged = iterate(d, e, |d, e, block, is_reversed| {
        let Some(least) = split_or_bound(d, e, tolerance) else { return };
        let u = oriented(u.rb_mut(), block.clone(), is_reversed);
        let v = oriented(v.rb_mut(), block, is_reversed);
        // Read from its far corner, the matrix is transposed.
        let (u, v) = if is_reversed { (v, u) } else { (u, v) };
        // A shift brings errors in proportion to the largest value.
        let may_shift = f64::EPSILON * largest(d, e) < 100.0 * d.len() as f64 * epsilon * least;
        vectorised(
            #[inline(always)]
            || if may_shift { shifted_sweep(d, e, u, v) } else { unshifted_sweep(d, e, u, v) },
        );
    });
    for (k, value) in d.iter_mut().enumerate() {
        if value.is_sign_negative() {
            *value = -*value;
            update(v.rb_mut().subcols_mut(k, 1), R::neg);
        }
    }
    has_converged
}

/// Calls `step` on the last block that has no zero in `e`, until there is none. The block's large
/// end comes first in the slices that `step` gets, for which they may be reversed.
fn iterate(
    d: &mut [f64],
    e: &mut [f64],
    mut step: impl FnMut(&mut [f64], &mut [f64], Range<usize>, bool),
) -> bool {
    let (mut previous, mut is_reversed, mut sweeps) = (d.len()..d.len(), false, 0);
    for _ in 0..MAX_SWEEPS * (d.len() + 1) {
        let unsolved = &e[..previous.end.saturating_sub(1)];
        let Some(last) = unsolved.iter().rposition(|&e| e != 0.0) else { return true };
        let start = e[..last].iter().rposition(|&e| e == 0.0).map_or(0, |k| k + 1);
        let block = start..last + 2;
        let (d, e) = (&mut d[block.clone()], &mut e[start..=last]);
        if block.end <= previous.start {
            is_reversed = d[0].abs() < d[d.len() - 1].abs();
        }
        sweeps = if block == previous { sweeps + 1 } else { 0 };
        if sweeps > PATIENCE {
            let negligible = f64::EPSILON * largest(d, e);
            e.iter_mut().filter(|e| e.abs() <= negligible).for_each(|e| *e = 0.0);
        }
        let orient = |d: &mut [f64], e: &mut [f64]| {
            if is_reversed {
                d.reverse();
                e.reverse();
            }
        };
        orient(d, e);
        step(d, e, block.clone(), is_reversed);
        orient(d, e);
        previous = block;
    }
    false
}

fn oriented<R>(a: MatMut<'_, R>, block: Range<usize>, is_reversed: bool) -> MatMut<'_, R> {
    let columns = a.get_mut(.., block);
    if is_reversed { columns.reverse_cols_mut() } else { columns }
}

pub fn largest(d: &[f64], e: &[f64]) -> f64 {
    d.iter().chain(e).fold(0.0, |most, x| if x.abs() > most { x.abs() } else { most })
}

/// One step with Wilkinson's shift.
#[inline(always)]
fn tridiagonal_sweep<R: Float>(d: &mut [f64], e: &mut [f64], mut z: MatMut<R>) {
    let last = e.len();
    let (half_gap, coupling) = ((d[last - 1] - d[last]) / 2.0, e[last - 1]);
    let radius = Rotation::onto_first(half_gap, coupling).1.copysign(half_gap);
    let shift = d[last] - coupling * (coupling / (half_gap + radius));
    if last == 1 {
        // The eigenvector of the other value is known, so one rotation finishes the block.
        Rotation::onto_first(half_gap + radius, coupling).0.turn_columns(z, 0, 1);
        (d[0], d[1], e[0]) = (d[0] + coupling * (coupling / (half_gap + radius)), shift, 0.0);
        return;
    }
    let (mut x, mut bulge) = (d[0] - shift, e[0]);
    for k in 0..last {
        let (rotation, r) = Rotation::onto_first(x, bulge);
        let Rotation { c, s } = rotation;
        if k > 0 {
            e[k - 1] = r;
        }
        let mixed = s * (d[k + 1] - d[k]) + 2.0 * c * e[k];
        d[k] += s * mixed;
        d[k + 1] -= s * mixed;
        e[k] = c * mixed - e[k];
        x = e[k];
        if let Some(next) = e.get_mut(k + 1) {
            (bulge, *next) = (s * *next, c * *next);
        }
        rotation.turn_columns(z.rb_mut(), k, k + 1);
    }
}

/// Clears an element of `e` that changes no singular value by more than `tolerance` times itself.
/// If there is none, gives an estimate of the least singular value.
fn split_or_bound(d: &[f64], e: &mut [f64], tolerance: f64) -> Option<f64> {
    let last = e.len();
    if e[last - 1].abs() <= tolerance * d[last].abs() {
        e[last - 1] = 0.0;
        return None;
    }
    let (mut bound, mut least) = (d[0].abs(), d[0].abs());
    for (e, next) in e.iter_mut().zip(&d[1..]) {
        if e.abs() <= tolerance * bound + f64::MIN_POSITIVE {
            *e = 0.0;
            return None;
        }
        bound = next.abs() * (bound / (bound + e.abs()));
        least = least.min(bound);
    }
    Some(least)
}

/// One step, shifted by the lesser singular value of the last 2 by 2 block.
#[inline(always)]
fn shifted_sweep<R: Float>(d: &mut [f64], e: &mut [f64], mut u: MatMut<R>, mut v: MatMut<R>) {
    let last = e.len();
    let (p, q) = (d[last - 1].abs(), d[last].abs());
    let [sum, difference] = [p + q, p - q].map(|x| Rotation::onto_first(x, e[last - 1]).1.abs());
    let shift = p * (2.0 * q / (sum + difference));
    let (mut x, mut bulge) = ((d[0].abs() - shift) * (d[0].signum() + shift / d[0]), e[0]);
    for k in 0..last {
        let (right, r) = Rotation::onto_first(x, bulge);
        if k > 0 {
            e[k - 1] = r;
        }
        let (diagonal, above) = right.of(d[k], e[k]);
        let (left, r) = Rotation::onto_first(diagonal, right.s * d[k + 1]);
        d[k] = r;
        (e[k], d[k + 1]) = left.of(above, right.c * d[k + 1]);
        x = e[k];
        if let Some(next) = e.get_mut(k + 1) {
            (bulge, *next) = (left.s * *next, left.c * *next);
        }
        right.turn_columns(v.rb_mut(), k, k + 1);
        left.turn_columns(u.rb_mut(), k, k + 1);
    }
}

/// One step with no shift, which needs no subtraction and so loses no digits.
#[inline(always)]
fn unshifted_sweep<R: Float>(d: &mut [f64], e: &mut [f64], mut u: MatMut<R>, mut v: MatMut<R>) {
    let last = e.len();
    let [mut left, mut right] = [Rotation { c: 1.0, s: 0.0 }; 2];
    for k in 0..last {
        let r;
        (right, r) = Rotation::onto_first(right.c * d[k], e[k]);
        if k > 0 {
            e[k - 1] = left.s * r;
        }
        (left, d[k]) = Rotation::onto_first(left.c * r, right.s * d[k + 1]);
        right.turn_columns(v.rb_mut(), k, k + 1);
        left.turn_columns(u.rb_mut(), k, k + 1);
    }
    let corner = right.c * d[last];
    (e[last - 1], d[last]) = (left.s * corner, left.c * corner);
}

impl Work {
    /// Two sweeps for each value make `n²` rotations, each also on so many sets of vectors.
    pub(super) fn qr_iteration(&mut self, n: usize, sets: usize) {
        self.serial(volume([n, n, 15 + 3 * sets * n]));
    }
}
