//! The processor's vectors, for code that is generic over the type of their elements.

use bytemuck::Pod;
use num_complex::Complex;
use pulp::{Arch, Simd};

/// Runs `work`, if it is inlined, with the best instructions that the processor has.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

pub trait Lanes: Pod + Send + Sync {
    type Vector<S: Simd>: Pod;

    /// The whole vectors at the start of `x`, and the rest.
    fn vectors<S: Simd>(x: &[Self]) -> (&[Self::Vector<S>], &[Self]);
    fn vectors_mut<S: Simd>(x: &mut [Self]) -> (&mut [Self::Vector<S>], &mut [Self]);
    fn splat<S: Simd>(simd: S, x: Self) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, x: Self::Vector<S>) -> Self;
    /// `a b + c`.
    fn multiply_add<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    /// `conj(a) b + c`.
    fn conjugate_multiply_add<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
}

macro_rules! lanes {
    ($($ty:ty: $vector:ident, $split:ident, $split_mut:ident, $splat:ident, $sum:ident,
        $plain:ident, $conjugated:ident;)*) => {$(
        impl Lanes for $ty {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn vectors<S: Simd>(x: &[Self]) -> (&[S::$vector], &[Self]) {
                S::$split(x)
            }

            #[inline(always)]
            fn vectors_mut<S: Simd>(x: &mut [Self]) -> (&mut [S::$vector], &mut [Self]) {
                S::$split_mut(x)
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, x: Self) -> S::$vector {
                simd.$splat(x)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, x: S::$vector) -> Self {
                simd.$sum(x)
            }

            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$plain(a, b, c)
            }

            #[inline(always)]
            fn conjugate_multiply_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$conjugated(a, b, c)
            }
        }
    )*};
}

lanes! {
    f32: f32s, as_simd_f32s, as_mut_simd_f32s, splat_f32s, reduce_sum_f32s,
        mul_add_e_f32s, mul_add_e_f32s;
    f64: f64s, as_simd_f64s, as_mut_simd_f64s, splat_f64s, reduce_sum_f64s,
        mul_add_e_f64s, mul_add_e_f64s;
    Complex<f32>: c32s, as_simd_c32s, as_mut_simd_c32s, splat_c32s, reduce_sum_c32s,
        mul_add_e_c32s, conj_mul_add_e_c32s;
    Complex<f64>: c64s, as_simd_c64s, as_mut_simd_c64s, splat_c64s, reduce_sum_c64s,
        mul_add_e_c64s, conj_mul_add_e_c64s;
}
