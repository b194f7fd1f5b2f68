//! The Schur form, by the shifted QR iteration. faer has one, but does not export it.
//!
//! Invariant: the original matrix is `z h zᴴ`, and between sweeps `h` is upper Hessenberg.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColMut, MatMut, MatRef};
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use crate::field::{Field, real};
use crate::householder::{make_reflector, reflect_columns, reflect_rows};
use crate::matrix::{fill, normalise, set_identity, update};
use crate::scratch::with_matrix;
use crate::similarity::clear_below_subdiagonal;
use crate::{Info, Matrix};

/// An eigenvalue takes two or three sweeps; one that has taken this many never will converge.
const MAX_SWEEPS: usize = 300;

pub fn schur<T: Field>(
    a: Matrix<&mut [T]>,
    vectors: Matrix<&mut [T]>,
    values: &mut [Complex<T::Re>],
) -> Info {
    decompose(Form { h: a.view(), z: vectors.view() }, values)
}

/// Writes `a` as `z t zᴴ` with a triangular `t`, even if `a` is real. Tells whether it converged.
pub fn complex_schur<'a, T: Field>(
    a: MatRef<T>,
    t: MatMut<'a, Complex<T::Re>>,
    z: MatMut<'a, Complex<T::Re>>,
    values: &mut [Complex<T::Re>],
) -> bool
where
    Complex<T::Re>: Field<Re = T::Re>,
{
    let (n, mut form) = (values.len(), Form { h: t, z });
    let status = with_matrix(n, 2 * n, |both: MatMut<T>| {
        let (mut h, mut z) = both.split_at_col_mut(n);
        fill(h.rb_mut(), |i, j| a[(i, j)]);
        let status = decompose(Form { h: h.rb_mut(), z: z.rb_mut() }, values);
        fill(form.h.rb_mut(), |i, j| h[(i, j)].complex());
        fill(form.z.rb_mut(), |i, j| z[(i, j)].complex());
        status
    });
    for (k, &value) in values.iter().enumerate().take(n.saturating_sub(1)) {
        let [a, b, below, _] = form.block(k);
        if !below.is_zero() {
            form.reflect(k, &mut [b, value - a]);
            form.h[(k + 1, k)] = Complex::zero();
        }
    }
    status == 0
}

fn decompose<T: Field>(mut form: Form<T>, values: &mut [Complex<T::Re>]) -> Info {
    let n = values.len();
    set_identity(form.z.rb_mut());
    let Some(scale) = normalise(form.h.rb_mut()) else {
        values.fill(Complex::new(Float::nan(), Float::nan()));
        return n as Info;
    };
    form.reduce_to_hessenberg();
    let unconverged = form.iterate();
    for (k, value) in values.iter_mut().enumerate() {
        let h = form.h.rb();
        let coupling = |k: usize| (h[(k + 1, k)] * h[(k, k + 1)]).modulus().sqrt();
        *value = h[(k, k)].complex();
        if k + 1 < n && !h[(k + 1, k)].is_zero() {
            value.im = coupling(k);
        } else if k > 0 && !h[(k, k - 1)].is_zero() {
            value.im = -coupling(k - 1);
        }
        *value = value.scale(scale);
    }
    update(form.h, |x| x.scaled(scale));
    unconverged as Info
}

struct Form<'a, T> {
    h: MatMut<'a, T>,
    z: MatMut<'a, T>,
}

impl<T: Field> Form<'_, T> {
    fn reduce_to_hessenberg(&mut self) {
        let n = self.h.nrows();
        for k in 0..n.saturating_sub(2) {
            let tau = clear_below_subdiagonal(self.h.rb_mut(), k, n);
            reflect_rows(self.h.rb().get(k + 2.., k), tau, self.z.rb_mut().get_mut(.., k + 1..));
            self.h.rb_mut().get_mut(k + 2.., k).fill(T::zero());
        }
    }

    /// Splits eigenvalues off the bottom, and gives the number of those that would not come.
    fn iterate(&mut self) -> usize {
        let (mut end, mut sweeps) = (self.h.nrows(), 0);
        while end > 0 && sweeps < MAX_SWEEPS {
            let start = (1..end).rev().find(|&k| self.splits_at(k)).unwrap_or(0);
            if start > 0 {
                self.h[(start, start - 1)] = T::zero();
            }
            match end - start {
                1 => (end, sweeps) = (start, 0),
                2 if T::IS_REAL => {
                    self.standardise(start);
                    (end, sweeps) = (start, 0);
                }
                _ => {
                    sweeps += 1;
                    self.sweep(start..end, sweeps % 10 == 0);
                }
            }
        }
        end
    }

    fn splits_at(&self, k: usize) -> bool {
        let beside = self.h[(k - 1, k - 1)].size() + self.h[(k, k)].size();
        let epsilon = T::Re::epsilon();
        self.h[(k, k - 1)].size() <= epsilon * beside.max(epsilon)
    }

    /// The eigenvalue of the 2 by 2 block at `k` that is nearer to the block's last element.
    fn block_eigenvalue(&self, k: usize) -> Complex<T::Re> {
        let [a, b, c, d] = self.block(k).map(T::complex);
        let half_gap = (a - d).scale(real(0.5));
        let root = (half_gap * half_gap + b * c).sqrt();
        let is_aligned = (root.conj() * half_gap).re >= T::Re::zero();
        d + if is_aligned { half_gap - root } else { half_gap + root }
    }

    fn block(&self, k: usize) -> [T; 4] {
        [(k, k), (k, k + 1), (k + 1, k), (k + 1, k + 1)].map(|at| self.h[at])
    }

    /// One implicit QR step: a real matrix takes a shift and its conjugate together.
    fn sweep(&mut self, Range { start, end }: Range<usize>, is_stuck: bool) {
        let mut shift = self.block_eigenvalue(end - 2);
        if is_stuck {
            let kick = Complex::new(real(0.75), real(0.66));
            shift += kick.scale(self.h[(end - 1, end - 2)].size());
        }
        let [a, b, c, d] = self.block(start);
        let (mut bulge, width) = if T::IS_REAL {
            let (re, im) = (T::of_real(shift.re), T::of_real(shift.im));
            let first = (a - re) * (a - re) + im * im + b * c;
            ([first, c * (a - re + d - re), c * self.h[(start + 2, start + 1)]], 3)
        } else {
            ([a - T::new(shift.re, shift.im), c, T::zero()], 2)
        };
        for k in start..end - 1 {
            let bulge = &mut bulge[..width.min(end - k)];
            if k > start {
                for (i, x) in bulge.iter_mut().enumerate() {
                    *x = std::mem::replace(&mut self.h[(k + i, k - 1)], T::zero());
                }
            }
            self.reflect(k, bulge);
            if k > start {
                self.h[(k, k - 1)] = bulge[0];
            }
        }
    }

    /// Changes the basis from `k` on so that its first vector lies along `x`.
    fn reflect(&mut self, k: usize, x: &mut [T]) {
        let span = k..k + x.len();
        let mut x = ColMut::from_slice_mut(x);
        let tau = make_reflector(x.rb_mut());
        let tail = x.rb().get(1..);
        let rows = self.h.nrows().min(span.end + 1);
        reflect_columns(tail, tau.conjugate(), self.h.rb_mut().get_mut(span.clone(), k..));
        reflect_rows(tail, tau, self.h.rb_mut().get_mut(..rows, span.clone()));
        reflect_rows(tail, tau, self.z.rb_mut().get_mut(.., span));
    }

    /// Makes a real 2 by 2 block triangular or, if its eigenvalues are complex, its diagonal equal.
    fn standardise(&mut self, k: usize) {
        let half: T::Re = real(0.5);
        let terms = |form: &Self| {
            let [a, b, c, d] = form.block(k).map(T::re);
            let half_gap = half * (a - d);
            (half_gap, half_gap * half_gap + b * c, b, c)
        };
        let (half_gap, discriminant, b, c) = terms(self);
        if discriminant < T::Re::zero() && !half_gap.is_zero() {
            let radius = (b + c).hypot(half_gap + half_gap);
            let cosine = (half * (T::Re::one() + (b + c).abs() / radius)).sqrt();
            let sine = -half_gap / (radius * cosine).copysign(b + c);
            self.reflect(k, &mut [cosine, sine].map(T::of_real));
            self.h[(k + 1, k + 1)] = self.h[(k, k)];
        }
        let (half_gap, discriminant, _, c) = terms(self);
        if discriminant >= T::Re::zero() {
            let eigenvector = [half_gap + discriminant.sqrt().copysign(half_gap), c];
            self.reflect(k, &mut eigenvector.map(T::of_real));
            self.h[(k + 1, k)] = T::zero();
        }
    }
}
