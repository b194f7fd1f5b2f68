//! Ops on single elements.

use std::f64::consts::PI;

use hloom::ElementType::*;

use super::*;

#[test]
fn operators_take_arrays_scalars_and_rust_numbers() {
    check(|t| {
        let (x, y) = (t.vector(&[7, -8]), t.vector(&[2, 3]));
        t.expect(x + y, [9, -5]);
        t.expect(x - t.scalar(1), [6, -9]);
        t.expect(x * 2, [14, -16]);
        t.expect(10 - x, [3, 18]);
        t.expect(x / y, [3, -2]);
        t.expect(x % y, [1, -2]);
        t.expect(-x, [-7, 8]);
        t.expect(!x, [-8, 7]);
        t.expect(x & y, [2, 0]);
        t.expect(x | y, [7, -5]);
        t.expect(x ^ y, [5, -5]);
        t.expect(x << y, [28, -64]);
        t.expect(x >> 1, [3, -4]);
        t.expect(t.scalar(200u8) >> 1, [100]);
        t.expect(1.0 / t.scalar(4f32) + 0.5, [0.75]);
        t.expect(t.scalar(true) & false, [0]);
    });
}

#[test]
fn functions_agree_with_rusts() {
    check(|t| {
        let (v, x) = (0.3f64, t.scalar(0.3f32));
        for (value, expected) in [
            (x.acos(), v.acos()),
            ((x + 1).acosh(), (v + 1.0).acosh()),
            (x.asin(), v.asin()),
            (x.asinh(), v.asinh()),
            (x.atan(), v.atan()),
            (x.atan2(2), v.atan2(2.0)),
            (x.atanh(), v.atanh()),
            (x.cbrt(), v.cbrt()),
            (x.cos(), v.cos()),
            (x.cosh(), v.cosh()),
            (x.exp(), v.exp()),
            (x.exp2(), v.exp2()),
            (x.fma(2, x), 3.0 * v),
            (x.log2(), v.log2()),
            (x.expm1(), v.exp_m1()),
            (x.log(), v.ln()),
            (x.log1p(), v.ln_1p()),
            (x.logistic(), 1.0 / (1.0 + (-v).exp())),
            (x.pow(1.5), v.powf(1.5)),
            (x.rsqrt(), v.sqrt().recip()),
            (x.sin(), v.sin()),
            (x.sinh(), v.sinh()),
            (x.sqrt(), v.sqrt()),
            (x.square(), v * v),
            (x.tan(), v.tan()),
            (x.tanh(), v.tanh()),
        ] {
            t.expect(value, [expected]);
        }
    });
}

#[test]
fn special_functions_have_their_known_values() {
    check(|t| {
        let one = t.scalar(1f32);
        t.expect(one.erf(), [0.8427008]);
        t.expect(one.erfc(), [0.1572992]);
        t.expect((one / 2).erf_inv(), [0.4769363]);
        t.expect((one * 5).lgamma(), [24f64.ln()]);
        t.expect(one.digamma(), [-0.5772157]);
        t.expect(one.polygamma(1), [PI * PI / 6.0]);
        t.expect((one * 4).zeta(1), [PI.powi(4) / 90.0]);
        t.expect(one.bessel_i1e(), [0.2079104]);
        t.expect((one.next_after(2) - 1) / f32::EPSILON, [1]);
    });
}

#[test]
fn rounding_and_classification() {
    check(|t| {
        let x = t.vector(&[-2.5f32, 0.5, 1.25]);
        t.expect(x.abs(), [2.5, 0.5, 1.25]);
        t.expect(x.sign(), [-1, 1, 1]);
        t.expect(x.ceil(), [-2, 1, 2]);
        t.expect(x.floor(), [-3, 0, 1]);
        t.expect(x.round_nearest_afz(), [-3, 1, 1]);
        t.expect(x.round_nearest_even(), [-2, 0, 1]);
        t.expect(x.reduce_precision(8, 0), [-2.0, 0.5, 1.0]);
        let odd = t.vector(&[f32::NEG_INFINITY, 0.0, f32::INFINITY, f32::NAN]);
        t.expect(odd.is_finite(), [0, 1, 0, 0]);
        t.expect(odd.is_inf(), [1, 0, 1, 0]);
        t.expect(odd.is_neg_inf(), [1, 0, 0, 0]);
        t.expect(odd.is_pos_inf(), [0, 0, 1, 0]);
        t.expect(odd.compare_total(Direction::Gt, -0.0), [0, 1, 1, 1]);
    });
}

#[test]
fn comparisons_and_bits() {
    check(|t| {
        let x = t.vector(&[1, 2, 3]);
        t.expect(x.eq(2), [0, 1, 0]);
        t.expect(x.ne(2), [1, 0, 1]);
        t.expect(x.ge(2), [0, 1, 1]);
        t.expect(x.gt(2), [0, 0, 1]);
        t.expect(x.le(2), [1, 1, 0]);
        t.expect(x.lt(2), [1, 0, 0]);
        t.expect(x.lt(3).select(x, -1), [1, 2, -1]);
        t.expect(x.maximum(2), [2, 2, 3]);
        t.expect(x.minimum(2), [1, 2, 2]);
        t.expect((x * x).clamp(2, 5), [2, 4, 5]);
        t.expect(x.popcnt(), [1, 1, 2]);
        t.expect(x.count_leading_zeros(), [31, 30, 30]);
        t.expect((-x).shift_right_logical(30), [3, 3, 3]);
        t.expect((x << 16).mulhi(1 << 17), [2, 4, 6]);
    });
}

#[test]
fn conversions() {
    check(|t| {
        let x = t.vector(&[1.0f32, -2.75]);
        t.expect(x.convert(I8), [1, -2]);
        t.expect(t.scalar(0x0102u16).bitcast_convert(U8), [2, 1]);
        let z = x.complex(3);
        t.expect(z.conj(), [1.0, -3.0, -2.75, -3.0]);
        t.expect(z.real(), [1.0, -2.75]);
        t.expect(z.imag(), [3, 3]);
        t.expect(
            x.uniform_quantize(&Quantizer::new(U8, 0.3, 20)).uniform_dequantize(),
            [0.9, -2.7],
        );
        let per_axis = Quantizer::per_axis(I8, 0, &[(0.75, 0), (2.0, 1)]);
        t.expect(x.uniform_quantize(&per_axis).uniform_dequantize(), [0.75, -2.0]);
    });
}
