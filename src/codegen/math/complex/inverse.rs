//! The complex logarithm and the inverse trigonometric and hyperbolic functions.
//!
//! On a branch cut, the sign of a zero chooses the side.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::Complex;
use crate::codegen::emit::Lanes;
use crate::codegen::math::double::Double;
use crate::codegen::math::hyperbolic::asinh;
use crate::codegen::math::inverse_trig::atan2;
use crate::codegen::math::log::{log, log_scaled, log1p, log2_scaled, with_edges};
use crate::codegen::math::precision::{power_of_two, two_to};

/// Beside a part as large as this, 1 is lost.
const LARGE: f64 = two_to(300);

impl<'e> Complex<'e> {
    pub(super) fn log(self) -> Self {
        let (norm, n) = self.scaled_norm();
        self.log_from_norm(norm, n)
    }

    pub(super) fn log2(self) -> Self {
        let (norm, n) = self.scaled_norm();
        let re = with_edges(log2_scaled(norm, n * 2) * 0.5, norm.hi);
        let angle = atan2(self.im, self.re);
        let im = (Double::log2_e(angle) * angle).value().copysign(angle);
        Self { re: re.unless(self.is_infinite(), f64::INFINITY), im }
    }

    /// `norm` and n, such that the square of the modulus is 4ⁿ `norm`.
    fn scaled_norm(self) -> (Double<'e>, Lanes<'e>) {
        let (z, n) = self.balanced();
        let [a, b] = [z.re, z.im].map(|part| Double::product(part, part));
        (Double::total([a.lo, b.lo, a.hi, b.hi]), n)
    }

    pub(super) fn log1p(self) -> Self {
        let Double { hi, lo } = Double::sum(self.re, 1);
        let sum = Self { re: hi, ..self };
        let (z, n) = sum.balanced();
        let lost = lo.unless(n.ne(0), 0);
        let [a, b] = [z.re, z.im].map(|part| Double::product(part, part));
        let (cross, last) = (Double::product(z.re * 2, lost), lost * lost);
        sum.log_from_norm(Double::total([last, cross.lo, a.lo, b.lo, cross.hi, a.hi, b.hi]), n)
    }

    /// The logarithm, given that the square of the modulus is 4ⁿ `norm`.
    fn log_from_norm(self, norm: Double<'e>, n: Lanes<'e>) -> Self {
        let re = with_edges(log_scaled(norm, n * 2) * 0.5, norm.hi);
        Self { re: re.unless(self.is_infinite(), f64::INFINITY), im: atan2(self.im, self.re) }
    }

    pub(super) fn asin(self) -> Self {
        let (opposite, adjacent, height) = self.arcsine_parts();
        Self { re: atan2(opposite, adjacent), im: height.copysign(self.im) }
    }

    pub(super) fn acos(self) -> Self {
        let (adjacent, opposite, height) = self.arcsine_parts();
        Self { re: atan2(opposite, adjacent), im: -height.copysign(self.im) }
    }

    pub(super) fn acosh(self) -> Self {
        let acos = self.acos();
        Self { re: acos.im.abs(), im: acos.re.copysign(self.im) }
    }

    /// Two sides whose ratio is the tangent of the arcsine's real part, and the magnitude of its
    /// imaginary part. These are Kahan's formulas in √(1 - z) and √(1 + z), where nothing cancels.
    fn arcsine_parts(self) -> (Lanes<'e>, Lanes<'e>, Lanes<'e>) {
        // The products below could overflow. So far out, a quarter of z has the same real part,
        // and an imaginary part that is less by log 4.
        let is_large = self.extent().gt(LARGE);
        let z = self.unless(is_large, self.map(|part| part * 0.25));
        let (x, y) = (z.re.abs(), z.im.abs());
        let (a, b) = (Self { re: 1 - x, im: y }.sqrt(), Self { re: 1 + x, im: y }.sqrt());
        let cosine = a.re.fma(b.re, a.im * b.im).unless(is_large | self.is_infinite(), y);
        let height = asinh(a.re.fma(b.im, a.im * b.re));
        let height = height.unless(is_large, height + 2.0 * LN_2);
        (z.re, cosine, height.unless(self.is_infinite(), f64::INFINITY))
    }

    /// ¼ log(1 + 4x / ((1 - x)² + y²)) + ½ i atan2(2y, 1 - x² - y²)
    pub(super) fn atanh(self) -> Self {
        let (x, y) = (self.re.abs(), self.im.abs());
        let (gap, a, b) = (Double::sum(-x, 1), Double::product(x, x), Double::product(y, y));
        let re = log1p((Double::from(x * 4) / (gap * gap + b)).value()) * 0.25;
        let inside = Double::total([-a.lo, -b.lo, -a.hi, -b.hi, x.constant(1)]).value();
        let near = Self { re, im: atan2(y * 2, inside) * 0.5 };
        let (is_large, is_at_pole) = (self.extent().gt(LARGE), x.eq(1) & y.lt(1.0 / LARGE));
        let is_rare = is_large | is_at_pole | self.is_infinite();
        let [re, im] = is_rare.rarely([near.re, near.im], || {
            // Far out, the real part is that of 1/z.
            let (z, n) = self.balanced();
            let re = (z.re / z.norm().value() * power_of_two(-n)).unless(self.is_infinite(), 0);
            let far = self.constant(re, FRAC_PI_2).unless(y.is_nan(), Self { re, im: y });
            let edge = far.unless(is_at_pole, Self { re: (LN_2 - log(y)) * 0.5, ..near });
            [edge.re, edge.im]
        });
        Self { re: re.copysign(self.re), im: im.copysign(self.im) }
    }

    /// -i log((x + iy) / √(x² + y²)), where y is `self`.
    pub(super) fn atan2(self, x: Self) -> Self {
        (x + self.times_i()).divide((x * x + self * self).sqrt()).log().over_i()
    }
}
