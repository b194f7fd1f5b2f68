//! Operations on vectors, and products of a matrix that is stored by columns with a vector.
//!
//! faer has none that makes two products in one pass, and its set-up is too long for a short vector.

use faer::MatRef;
use num_traits::{Float, Zero};
use pulp::{Arch, Simd, WithSimd};

use crate::field::{Field, double, real, safe_minimum};
use crate::matrix::slice;
use crate::scaling::power_of_two;

/// The number of columns that share one pass over a vector.
pub const GROUP: usize = 4;

/// Vectors of fewer bytes do not repay the choice of instructions.
pub const SHORT_BYTES: usize = 80;

/// The most terms that are summed one after another, where their errors must not add up.
pub const LONGEST_RUN: usize = 64;

/// Gives `aᴴ x` for each column `a` in `dotted`, and adds to `y` the multiples of those in `added`.
/// A large matrix comes from memory slower than either is computed, so one pass does both.
pub struct Pass<'a, T, const D: usize, const A: usize> {
    pub dotted: [&'a [T]; D],
    pub x: &'a [T],
    pub added: [&'a [T]; A],
    pub factors: [T; A],
    pub y: &'a mut [T],
}

impl<T: Field, const D: usize, const A: usize> Pass<'_, T, D, A> {
    #[inline(always)]
    pub fn run(self) -> [T; D] {
        if self.length() * size_of::<T>() < SHORT_BYTES {
            return self.finish(0, [T::zero(); D]);
        }
        self.run_on_vectors()
    }

    #[inline(never)]
    fn run_on_vectors(self) -> [T; D] {
        Arch::new().dispatch(self)
    }

    #[inline(always)]
    fn length(&self) -> usize {
        if D > 0 { self.x.len() } else { self.y.len() }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the loops over columns are to be unrolled")]
    fn finish(self, start: usize, mut dots: [T; D]) -> [T; D] {
        for i in start..self.length() {
            for k in 0..D {
                dots[k] += self.dotted[k][i].conjugate() * self.x[i];
            }
            for k in 0..A {
                self.y[i] += self.added[k][i] * self.factors[k];
            }
        }
        dots
    }
}

impl<T: Field, const D: usize, const A: usize> WithSimd for Pass<'_, T, D, A> {
    type Output = [T; D];

    // A closure would be compiled without the processor's instructions, so there are none here.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [T; D] {
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let count = self.length() / lanes;
        let x = &T::vectors::<S>(self.x).0[..if D > 0 { count } else { 0 }];
        let y = &mut T::vectors_mut::<S>(self.y).0[..if A > 0 { count } else { 0 }];
        let zero = T::splat(simd, T::zero());
        let (mut dotted, mut sums) = ([x; D], [zero; D]);
        let (mut added, mut factors) = ([x; A], [zero; A]);
        for (vectors, column) in dotted.iter_mut().zip(self.dotted) {
            *vectors = &T::vectors::<S>(column).0[..count];
        }
        for k in 0..A {
            added[k] = &T::vectors::<S>(self.added[k]).0[..count];
            factors[k] = T::splat(simd, self.factors[k]);
        }
        for i in 0..count {
            for k in 0..D {
                sums[k] = T::conjugate_multiply_add(simd, [x[i], dotted[k][i], sums[k]]);
            }
            if A > 0 {
                let mut sum = y[i];
                for k in 0..A {
                    sum = T::multiply_add(simd, [added[k][i], factors[k], sum]);
                }
                y[i] = sum;
            }
        }
        let mut dots = [T::zero(); D];
        for k in 0..D {
            dots[k] = T::total(simd, sums[k]).conjugate();
        }
        self.finish(count * lanes, dots)
    }
}

/// `N` columns of `a`, from `first` on.
#[inline(always)]
pub fn columns<T, const N: usize>(a: MatRef<'_, T>, first: usize) -> [&[T]; N] {
    std::array::from_fn(|k| slice(a.col(first + k)))
}

#[inline(always)]
pub fn dots<T: Field, const N: usize>(dotted: [&[T]; N], x: &[T]) -> [T; N] {
    Pass { dotted, x, added: [], factors: [], y: &mut [] }.run()
}

#[inline(always)]
pub fn add_multiples<T: Field, const N: usize>(y: &mut [T], added: [&[T]; N], factors: [T; N]) {
    Pass { dotted: [], x: &[], added, factors, y }.run();
}

/// `xᴴ y`.
#[inline]
pub fn dot<T: Field>(x: &[T], y: &[T]) -> T {
    dots([x], y)[0]
}

/// `y += x factor`.
#[inline]
pub fn add_multiple<T: Field>(y: &mut [T], x: &[T], factor: T) {
    add_multiples(y, [x], [factor]);
}

/// `y += a x`, where `x` gives the elements of the vector.
#[inline]
pub fn add_product<T: Field>(y: &mut [T], a: MatRef<T>, x: impl Fn(usize) -> T) {
    let grouped = a.ncols() / GROUP * GROUP;
    for j in (0..grouped).step_by(GROUP) {
        add_multiples::<T, GROUP>(y, columns(a, j), std::array::from_fn(|k| x(j + k)));
    }
    (grouped..a.ncols()).for_each(|j| add_multiple(y, slice(a.col(j)), x(j)));
}

/// `y = aᴴ x`.
pub fn adjoint_product<T: Field>(y: &mut [T], a: MatRef<T>, x: &[T]) {
    let (groups, rest) = y.as_chunks_mut::<GROUP>();
    for (group, y) in groups.iter_mut().enumerate() {
        *y = dots(columns(a, group * GROUP), x);
    }
    for (y, j) in rest.iter_mut().zip(groups.len() * GROUP..) {
        *y = dot(slice(a.col(j)), x);
    }
}

/// The Euclidean norm, without overflow or underflow on the way.
#[inline]
pub fn norm<T: Field>(x: &[T]) -> T::Re {
    let parts: &[T::Re] = bytemuck::cast_slice(x);
    let square = sum_of_squares(parts);
    if square.is_finite() && square > safe_minimum() { square.sqrt() } else { scaled_norm(parts) }
}

/// By halves: the errors in a run of equal terms do not cancel, and a reflector is only as
/// orthogonal as its length is exact.
#[inline]
fn sum_of_squares<R: Field>(x: &[R]) -> R {
    if x.len() <= LONGEST_RUN {
        return dot(x, x);
    }
    let (first, second) = x.split_at((x.len() / 2).next_multiple_of(LONGEST_RUN));
    sum_of_squares(first) + sum_of_squares(second)
}

fn scaled_norm<R: Field + Float>(x: &[R]) -> R {
    if x.iter().all(Zero::is_zero) {
        return R::zero();
    }
    let scale = power_of_two(x.iter().fold(R::zero(), |most, x| most.max(x.abs())));
    let factor = scale.recip();
    let mut run = [R::zero(); LONGEST_RUN];
    let sums = x.chunks(LONGEST_RUN).map(|x| {
        run.iter_mut().zip(x).for_each(|(scaled, &x)| *scaled = x * factor);
        double(dot(&run[..x.len()], &run[..x.len()]).re())
    });
    real::<R>(sums.sum::<f64>().sqrt()) * scale
}
