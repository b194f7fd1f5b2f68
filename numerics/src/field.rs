//! Arithmetic that is written once for real and complex numbers.

use std::ops::Neg;

use faer::traits::{ComplexField, RealField};
use num_complex::Complex;
use num_traits::{Float, NumAssign, Zero};

use crate::spectral::Eigen;

pub trait Field:
    ComplexField<Real = Self::Re> + Eigen<Self::Re> + Copy + NumAssign + Neg<Output = Self> + 'static
{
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

    /// The measure by which LAPACK chooses pivots.
    fn size(self) -> Self::Re {
        self.re().abs() + self.im().abs()
    }

    fn complex(self) -> Complex<Self::Re> {
        Complex::new(self.re(), self.im())
    }
}

pub fn real<R: Float>(value: f64) -> R {
    R::from(value).expect("a float converts to any other")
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
                let larger = divisor.re.abs().max(divisor.im.abs());
                (self / larger) / (divisor / larger)
            }
        }
    )*};
}

fields!(f32, f64);
