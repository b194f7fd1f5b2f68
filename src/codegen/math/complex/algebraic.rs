//! Moduli, quotients and roots of complex numbers.

use super::Complex;
use crate::codegen::emit::Lanes;
use crate::codegen::math::double::Double;
use crate::codegen::math::inverse_trig::atan2;
use crate::codegen::math::power::cbrt;
use crate::codegen::math::precision::{is_infinite, power_of_two, two_to};
use crate::codegen::math::trig::sin_cos;
use crate::types::ElementType::{F32, F64};

impl<'e> Complex<'e> {
    /// `z` and `n` such that `self` is 2ⁿ z, and the square of z's larger part neither overflows
    /// nor loses bits. `n` is a multiple of 6, so that its roots are whole.
    pub(super) fn balanced(self) -> (Self, Lanes<'e>) {
        let extent = self.extent();
        let n = extent.constant(0).unless(extent.gt(two_to(300)), 600);
        let n = n.unless(extent.lt(two_to(-300)), -600);
        let factor = power_of_two(-n);
        (self.map(|part| part * factor), n)
    }

    /// The square of the modulus of a balanced number.
    pub(super) fn norm(self) -> Double<'e> {
        Double::product(self.re, self.re) + Double::product(self.im, self.im)
    }

    /// The modulus of a balanced number.
    fn modulus(self) -> Lanes<'e> {
        self.norm().sqrt().value().unless(self.is_infinite(), f64::INFINITY)
    }

    pub fn abs(self) -> Lanes<'e> {
        if self.re.ty() == F32 {
            let Self { re, im } = self.cast(F64);
            return re.fma(re, im * im).sqrt().cast(F32).unless(self.is_infinite(), f64::INFINITY);
        }
        let (z, n) = self.balanced();
        z.modulus() * power_of_two(n)
    }

    pub(super) fn sign(self) -> Self {
        let z = self.balanced().0;
        let modulus = z.modulus();
        z.map(|part| part / modulus).unless(self.is_zero(), self)
    }

    pub(super) fn square(self) -> Self {
        let (a, b) = (self.re.abs(), self.im.abs());
        // The sum may overflow where the difference is zero.
        let re = ((a - b) * (a + b)).unless((a - b).eq(0), 0);
        Self { re, im: self.re * self.im * 2 }
    }

    /// Smith's method, with the infinities and zeros of C's annex G.
    pub(super) fn divide(self, divisor: Self) -> Self {
        let is_steep = divisor.re.abs().lt(divisor.im.abs());
        let [z, w] = [self, divisor].map(|z| z.unless(is_steep, z.over_i()));
        let slope = w.im / w.re;
        let denominator = w.im.fma(slope, w.re);
        let re = z.im.fma(slope, z.re) / denominator;
        let im = (-z.re).fma(slope, z.im) / denominator;
        let [re, im] = (re.is_nan() & im.is_nan()).rarely([re, im], || {
            let direction = |z: Self| z.map(|part| is_infinite(part).cast(F64).copysign(part));
            let infinity = re.constant(f64::INFINITY).copysign(divisor.re);
            let infinite = (direction(self) * divisor.conj()).map(|part| part * f64::INFINITY);
            let zero = (self * direction(divisor).conj()).map(|part| part * 0.0);
            let edge = Self { re, im }
                .unless(self.is_infinite() & divisor.is_finite(), infinite)
                .unless(self.is_finite() & divisor.is_infinite(), zero)
                .unless(divisor.is_zero(), self.map(|part| part * infinity));
            [edge.re, edge.im]
        });
        Self { re, im }
    }

    pub(super) fn sqrt(self) -> Self {
        let (z, n) = self.balanced();
        let root = (z.norm().sqrt() + z.re.abs()).scaled(0.5).sqrt().value();
        let larger = (root * power_of_two(n * 0.5)).unless(self.is_infinite(), f64::INFINITY);
        let height = self.im.abs();
        let smaller = (height / (larger * 2)).unless(self.is_zero() | is_infinite(height), height);
        let is_left = self.re.lt(0);
        Self {
            re: is_left.select(smaller, larger),
            im: is_left.select(larger, smaller).copysign(self.im),
        }
    }

    pub(super) fn rsqrt(self) -> Self {
        let (z, n) = self.balanced();
        let (modulus, factor) = (z.modulus(), power_of_two(-n));
        let root = self.sqrt().conj();
        root.map(|part| part / modulus * factor)
            .unless(self.is_infinite(), root.map(|part| part.constant(0).copysign(part)))
            .unless(self.is_zero(), self.constant(f64::INFINITY, f64::NAN))
    }

    pub(super) fn cbrt(self) -> Self {
        let (z, n) = self.balanced();
        let radius = cbrt(z.modulus()) * power_of_two(n / 3);
        let (sin, cos) = sin_cos(atan2(self.im, self.re) / 3);
        // Close to the real axis the angle may underflow, though the imaginary part does not.
        let slight = (self.im / (radius * radius * 3)).unless(self.im.eq(0), self.im);
        Self { re: radius * cos, im: (radius * sin).unless(sin.abs().lt(two_to(-300)), slight) }
    }
}
