//! Arithmetic that is written once for real and complex numbers.

use std::ops::Neg;

use faer::traits::{ComplexField, RealField};
use num_complex::Complex;
use num_traits::{Float, NumAssign, Zero};

use crate::simd::Lanes;

pub trait Field: ComplexField<Real = Self::Re> + Lanes + NumAssign + Neg<Output = Self> {
    type Re: Field<Re = Self::Re> + RealField + Float;

    /// A real type drops `im`.
    fn new(re: Self::Re, im: Self::Re) -> Self;
    fn re(self) -> Self::Re;
    fn im(self) -> Self::Re;
    fn modulus(self) -> Self::Re;
    /// The quotient, which overflows only if its value does.
    fn over(self, divisor: Self) -> Self;

    fn of_real(re: Self::Re) -> Self {
        Self::new(re, Zero::zero())
    }

    fn conjugate(self) -> Self {
        Self::new(self.re(), -self.im())
    }

    fn scaled(self, factor: Self::Re) -> Self {
        Self::new(self.re() * factor, self.im() * factor)
    }

    fn squared_modulus(self) -> Self::Re {
        (self.conjugate() * self).re()
    }

    /// The measure by which LAPACK chooses pivots.
    fn size(self) -> Self::Re {
        self.re().abs() + self.im().abs()
    }

    fn of_complex(z: Complex<Self::Re>) -> Self {
        Self::new(z.re, z.im)
    }

    fn complex(self) -> Complex<Self::Re> {
        Complex::new(self.re(), self.im())
    }
}

pub fn real<R: Float>(value: f64) -> R {
    R::from(value).expect("a float converts to any other")
}

pub fn double<R: Float>(value: R) -> f64 {
    value.to_f64().expect("a float converts to any other")
}

/// One instruction, unlike `max`. A NaN in `x` is passed over.
#[inline(always)]
pub fn larger<R: Float>(most: R, x: R) -> R {
    if x > most { x } else { most }
}

/// The least number whose rounding error is not subnormal.
pub fn safe_minimum<R: Float>() -> R {
    R::min_positive_value() / R::epsilon()
}

/// The quotient of complex numbers, which overflows only if its value does.
pub fn quotient<R: Float>(dividend: Complex<R>, divisor: Complex<R>) -> Complex<R> {
    let larger = divisor.re.abs().max(divisor.im.abs());
    let unit = divisor / larger;
    dividend / larger * (unit.conj() / unit.norm_sqr())
}

macro_rules! fields {
    ($($real:ty),*) => {$(
        impl Field for $real {
            type Re = $real;

            fn new(re: $real, _: $real) -> Self {
                re
            }

            fn re(self) -> $real {
                self
            }

            fn im(self) -> $real {
                0.0
            }

            fn modulus(self) -> $real {
                self.abs()
            }

            fn size(self) -> $real {
                self.abs()
            }

            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Field for Complex<$real> {
            type Re = $real;

            fn new(re: $real, im: $real) -> Self {
                Self { re, im }
            }

            fn re(self) -> $real {
                self.re
            }

            fn im(self) -> $real {
                self.im
            }

            fn modulus(self) -> $real {
                self.norm()
            }

            fn over(self, divisor: Self) -> Self {
                quotient(self, divisor)
            }
        }
    )*};
}

fields!(f32, f64);

/// [`Field::size`], for the complex numbers that a real routine meets.
pub fn size<R: Float>(z: Complex<R>) -> R {
    z.re.abs() + z.im.abs()
}
