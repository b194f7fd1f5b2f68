//! Scaling by powers of two, which is exact, to keep a routine clear of overflow and underflow.
//!
//! A matrix is scaled down no further than it must be, or its smallest elements would vanish.

use std::ops::RangeInclusive;

use faer::reborrow::Reborrow;
use faer::{MatMut, MatRef};
use num_traits::{Float, One, Zero};

use crate::field::{Field, larger, real, safe_minimum};
use crate::matrix::{slice, update};

/// Sizes for a routine that only sums elements, with factors near 1.
pub fn range_for_sums<R: Float>() -> RangeInclusive<R> {
    safe_minimum::<R>().sqrt()..=safe_minimum::<R>().recip()
}

/// Sizes for a routine that also multiplies elements together.
pub fn range_for_products<R: Float>() -> RangeInclusive<R> {
    real(1e-3)..=R::epsilon() / R::min_positive_value().sqrt()
}

/// Brings the largest element of `a` near `range`, and gives the factor that undoes this. There is
/// none if `a` is not finite.
pub fn scale_into<T: Field>(a: MatMut<T>, range: RangeInclusive<T::Re>) -> Option<T::Re> {
    let largest = largest_part(a.rb())?;
    if largest.is_zero() || range.contains(&largest) {
        return Some(T::Re::one());
    }
    let factor =
        power_of_two(largest / if largest > *range.end() { *range.end() } else { real(1.0) });
    scale(a, factor.recip());
    Some(factor)
}

pub fn scale<T: Field>(a: MatMut<T>, factor: T::Re) {
    if !factor.is_one() {
        update(a, |x| x.scaled(factor));
    }
}

/// Scales the elements that lie no more than `subdiagonals` below the diagonal.
pub fn scale_upper<T: Field>(mut a: MatMut<T>, subdiagonals: usize, factor: T::Re) {
    if !factor.is_one() {
        for j in 0..a.ncols() {
            let rows = a.nrows().min(j + 1 + subdiagonals);
            (0..rows).for_each(|i| a[(i, j)] = a[(i, j)].scaled(factor));
        }
    }
}

/// A power of two near `x` that has a finite reciprocal.
pub fn power_of_two<R: Float>(x: R) -> R {
    let tiny = R::min_positive_value();
    x.max(tiny).min(tiny.recip()).log2().floor().exp2()
}

/// The largest real or imaginary part, if all are finite.
pub fn largest_part<T: Field>(a: MatRef<T>) -> Option<T::Re> {
    // A product with zero is NaN unless the factor is finite.
    if a.nrows() < 8 {
        let (mut largest, mut zero) = (T::Re::zero(), T::Re::zero());
        for column in a.col_iter() {
            for &x in bytemuck::cast_slice::<T, T::Re>(slice(column)) {
                (largest, zero) = (larger(largest, x.abs()), zero + x * T::Re::zero());
            }
        }
        return zero.is_zero().then_some(largest);
    }
    // Independent lanes make vector code.
    let (mut largest, mut zeros) = ([T::Re::zero(); 8], [T::Re::zero(); 8]);
    let mut take = |parts: &[T::Re]| {
        for ((largest, zero), &x) in largest.iter_mut().zip(&mut zeros).zip(parts) {
            *largest = larger(*largest, x.abs());
            *zero += x * T::Re::zero();
        }
    };
    for column in a.col_iter() {
        let (whole, rest) = bytemuck::cast_slice(slice(column)).as_chunks::<8>();
        whole.iter().for_each(|parts| take(parts));
        take(rest);
    }
    zeros.iter().all(Zero::is_zero).then(|| largest.into_iter().fold(Zero::zero(), Float::max))
}
