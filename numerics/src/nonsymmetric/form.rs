//! A matrix on its way to Schur form, and the small steps that take it there.
//!
//! A real Schur form has a 2 by 2 block for each pair of conjugate eigenvalues. Such a block is
//! *standard* if its diagonal elements are equal and the other two have opposite signs.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use crate::field::{Field, real, safe_minimum, size};
use crate::householder::make_reflector;
use crate::matrix::slice_mut;
use crate::scaling::largest_part;
use crate::simd::vectorised;

/// Invariant: the original matrix is `z h zᴴ`, and between sweeps `h` is upper Hessenberg.
///
/// If `z` has no rows then only the eigenvalues are wanted, and `h` is right only near its diagonal.
pub struct Form<'a, T> {
    pub h: MatMut<'a, T>,
    pub z: MatMut<'a, T>,
}

/// After so many steps without an eigenvalue, the norm of the block decides what is negligible.
pub const PATIENCE: usize = 60;

impl<T: Field> Form<'_, T> {
    /// The rows and columns that must be kept up to date while `block` is worked on.
    pub fn reach(&self, block: Range<usize>) -> Range<usize> {
        if self.z.nrows() > 0 { 0..self.h.nrows() } else { block }
    }

    /// The last block before `end` that has nothing negligible on its subdiagonal.
    pub fn unreduced_block(&mut self, end: usize, is_impatient: bool) -> Range<usize> {
        let mut start = (1..end).rfind(|&k| self.splits_at(k)).unwrap_or(0);
        if is_impatient && let Some(size) = largest_part(self.h.rb().get(start..end, start..end)) {
            let is_negligible = |&k: &usize| self.h[(k, k - 1)].size() <= size * T::Re::epsilon();
            start = (start + 1..end).rfind(is_negligible).unwrap_or(start);
        }
        if start > 0 {
            self.h[(start, start - 1)] = T::zero();
        }
        start..end
    }

    /// The test of Ahues and Tisseur: dropping the element below the diagonal in row `k` must be
    /// small beside its neighbours, and must also leave a small eigenvalue its digits.
    fn splits_at(&self, k: usize) -> bool {
        let ([a, b, c, d], epsilon) = (self.block(k - 1), T::Re::epsilon());
        let (above, below, gap) = (b.size(), c.size(), (a - d).size());
        if below <= safe_minimum() {
            return true;
        }
        let mut beside = a.size() + d.size();
        if beside.is_zero() {
            let rows = [k - 1, k + 1].into_iter().filter(|i| (1..self.h.nrows()).contains(i));
            rows.for_each(|i| beside += self.h[(i, i - 1)].size());
        }
        if below > epsilon * beside {
            return false;
        }
        let (larger, other) = (above.max(below), gap.max(d.size()));
        let coupling = above.min(below) * (larger / (larger + other));
        let allowed = epsilon * gap.min(d.size()) * (other / (larger + other));
        coupling <= allowed.max(safe_minimum())
    }

    /// The 2 by 2 block at `k`, by rows.
    #[inline]
    pub fn block(&self, k: usize) -> [T; 4] {
        [(k, k), (k, k + 1), (k + 1, k), (k + 1, k + 1)].map(|at| self.h[at])
    }

    /// The first eigenvalues of a Schur form. Of a pair, the one above the real axis comes first.
    pub fn eigenvalues(&self, values: &mut [Complex<T::Re>]) {
        for block in diagonal_blocks(self.h.rb().get(..values.len(), ..values.len())) {
            let k = block.start;
            values[k] = self.h[(k, k)].complex();
            if block.len() == 2 {
                values[k].im = geometric_mean(self.h[(k, k + 1)].re(), self.h[(k + 1, k)].re());
                values[k + 1] = values[k].conj();
            }
        }
    }

    /// Changes the basis from `k` on, in the rows and columns of `reach`.
    #[inline]
    pub fn reflect(&mut self, k: usize, reflector: Reflector<T>, reach: &Range<usize>) {
        let rows = reach.start..reach.end.min(k + reflector.width + 1);
        reflector.turn_rows(self.h.rb_mut().get_mut(.., k..reach.end), k);
        reflector.turn_columns(self.h.rb_mut().get_mut(rows, ..), k);
        reflector.turn_columns(self.z.rb_mut(), k);
    }

    /// The reflector that moves a bulge from column `k - 1` to the next. That column is finished.
    #[inline]
    pub fn chase(&mut self, k: usize, width: usize) -> Reflector<T> {
        let bulge = slice_mut(self.h.rb_mut().get_mut(k..k + width, k - 1));
        let reflector = Reflector::onto_first(bulge);
        bulge[1..].fill(T::zero());
        reflector
    }

    /// The reflector that starts a sweep at `k` with two shifts. For a real matrix they are both
    /// real or each other's conjugates.
    pub fn start_bulge(&self, k: usize, [first, second]: [Complex<T::Re>; 2]) -> Reflector<T> {
        // The first column of (H - first) (H - second), scaled so that it does not underflow.
        let [a, b, c, d] = self.block(k).map(T::complex);
        let scale = size(a - second) + size(c);
        if scale.is_zero() {
            return Reflector::onto_first(&mut [T::zero(); 3]);
        }
        let (c, below) = (c / scale, self.h[(k + 2, k + 1)].complex());
        let top = (a - first) * ((a - second) / scale) + b * c;
        Reflector::onto_first(
            &mut [top, c * ((a - first) + (d - second)), c * below].map(T::of_complex),
        )
    }

    /// Makes the real 2 by 2 block at `k` triangular or, if its eigenvalues are complex, standard.
    pub fn standardise(&mut self, k: usize) {
        let (half, reach) = (real::<T::Re>(0.5), self.reach(k..k + 2));
        let terms = |form: &Self| {
            let [a, b, c, d] = form.block(k).map(T::re);
            let (half_gap, mean) = (half * (a - d), geometric_mean(b, c));
            let is_opposed = b.is_sign_negative() != c.is_sign_negative();
            (half_gap, mean, is_opposed, b, c)
        };
        let along = |x: [T::Re; 2]| Reflector::onto_first(&mut x.map(T::of_real));
        let (half_gap, mean, is_opposed, b, c) = terms(self);
        if is_opposed && half_gap.abs() < mean && !half_gap.is_zero() {
            let radius = (b + c).hypot(half_gap + half_gap);
            let cosine = (half * (T::Re::one() + (b + c).abs() / radius)).sqrt();
            let sine = -half_gap / (radius * cosine).copysign(b + c);
            let centre = self.h[(k + 1, k + 1)] + T::of_real(half_gap);
            self.reflect(k, along([cosine, sine]), &reach);
            (self.h[(k, k)], self.h[(k + 1, k + 1)]) = (centre, centre);
        }
        let (half_gap, mean, is_opposed, b, c) = terms(self);
        if c.is_zero() || is_opposed && half_gap.abs() < mean {
            return;
        }
        let root = match is_opposed {
            true => geometric_mean(half_gap.abs() - mean, half_gap.abs() + mean),
            false => half_gap.hypot(mean),
        };
        let (offset, [first, .., last]) = (half_gap + root.copysign(half_gap), self.block(k));
        let shift = T::of_real(if offset.is_zero() { offset } else { b / offset * c });
        self.reflect(k, along([offset, c]), &reach);
        (self.h[(k, k)], self.h[(k + 1, k + 1)]) = (first + shift, last - shift);
        self.h[(k + 1, k)] = T::zero();
    }
}

/// `√|x y|`, even if the product underflows.
fn geometric_mean<R: Float>(x: R, y: R) -> R {
    if (x * y).is_normal() { (x * y).abs().sqrt() } else { x.abs().sqrt() * y.abs().sqrt() }
}

/// The block of a Schur form that ends before `end`.
pub fn block_before<T: Field>(t: MatRef<T>, end: usize) -> Range<usize> {
    if end >= 2 && !t[(end - 1, end - 2)].is_zero() { end - 2..end } else { end - 1..end }
}

/// The blocks of a Schur form, from the last to the first.
pub fn diagonal_blocks<T: Field>(t: MatRef<'_, T>) -> impl Iterator<Item = Range<usize>> {
    let before = move |end| (end > 0).then(|| block_before(t, end));
    std::iter::successors(before(t.nrows()), move |block| before(block.start))
}

/// A reflector of two or three elements.
#[derive(Clone, Copy)]
pub struct Reflector<T> {
    tau: T,
    tail: [T; 2],
    pub width: usize,
}

impl<T: Field> Reflector<T> {
    /// The one whose first column lies along `x`, which is overwritten as by [`make_reflector`].
    #[inline]
    pub fn onto_first(x: &mut [T]) -> Self {
        let tau = make_reflector(x);
        Self { tau, tail: [x[1], x.get(2).copied().unwrap_or_else(T::zero)], width: x.len() }
    }

    /// Multiplies the rows from `k` on by the adjoint.
    #[inline]
    pub fn turn_rows(self, a: MatMut<T>, k: usize) {
        let (tau, [v, w]) = (self.tau.conjugate(), self.tail);
        for column in a.subrows_mut(k, self.width).col_iter_mut() {
            match slice_mut(column) {
                [x, y, z] => {
                    let weight = tau * (*x + v.conjugate() * *y + w.conjugate() * *z);
                    (*x, *y, *z) = (*x - weight, *y - weight * v, *z - weight * w);
                }
                [x, y] => {
                    let weight = tau * (*x + v.conjugate() * *y);
                    (*x, *y) = (*x - weight, *y - weight * v);
                }
                _ => unreachable!("a reflector has two or three elements"),
            }
        }
    }

    /// Multiplies the columns from `k` on.
    pub fn turn_columns(self, a: MatMut<T>, k: usize) {
        if a.nrows() == 0 {
            return;
        }
        let (first, rest) = a.subcols_mut(k, self.width).split_at_col_mut(1);
        let (second, third) = rest.split_at_col_mut(1);
        let (x, y) = (slice_mut(first.col_mut(0)), slice_mut(second.col_mut(0)));
        let (tau, [v, w], z) = (self.tau, self.tail, third.col_iter_mut().next().map(slice_mut));
        vectorised(
            #[inline(always)]
            move || match z {
                Some(z) => {
                    for ((x, y), z) in x.iter_mut().zip(y).zip(z) {
                        let weight = tau * (*x + *y * v + *z * w);
                        *x -= weight;
                        *y -= weight * v.conjugate();
                        *z -= weight * w.conjugate();
                    }
                }
                None => {
                    for (x, y) in x.iter_mut().zip(y) {
                        let weight = tau * (*x + *y * v);
                        *x -= weight;
                        *y -= weight * v.conjugate();
                    }
                }
            },
        );
    }
}
