//! The floating-point types narrower than f32, whose values are held as f32.
//!
//! f32 has more than twice their precision, so a sum, product, quotient or square root that is
//! rounded to f32 and then to the narrow type is still correctly rounded.

use super::{Element, stored_type};
use crate::codegen::emit::Lanes;
use crate::types::ElementType::{self, *};

const INFINITY: i64 = 0x7f80_0000;
/// The highest bit of the mantissa of an f32.
const HALF: i64 = 0x0040_0000;
const NAN: i64 = INFINITY | HALF;

/// How a format spends its bit patterns on things that are not numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Specials {
    /// The largest exponent holds the infinities and the NaNs.
    Ieee,
    /// The largest magnitude is NaN.
    NanAtTop,
    /// What would be -0 is NaN.
    NanAtNegativeZero,
    /// Every pattern is a number.
    None,
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    ty: ElementType,
    pub exponent_bits: i64,
    pub mantissa_bits: i64,
    bias: i64,
    pub specials: Specials,
}

impl Format {
    /// The format of `ty`, if that is a narrow float.
    pub fn of(ty: ElementType) -> Option<Self> {
        let (exponent_bits, mantissa_bits, bias, specials) = match ty {
            F4E2M1FN => (2, 1, 1, Specials::None),
            F6E2M3FN => (2, 3, 1, Specials::None),
            F6E3M2FN => (3, 2, 3, Specials::None),
            F8E3M4 => (3, 4, 3, Specials::Ieee),
            F8E4M3 => (4, 3, 7, Specials::Ieee),
            F8E4M3FN => (4, 3, 7, Specials::NanAtTop),
            F8E4M3FNUZ => (4, 3, 8, Specials::NanAtNegativeZero),
            F8E4M3B11FNUZ => (4, 3, 11, Specials::NanAtNegativeZero),
            F8E5M2 => (5, 2, 15, Specials::Ieee),
            F8E5M2FNUZ => (5, 2, 16, Specials::NanAtNegativeZero),
            F8E8M0FNU => (8, 0, 127, Specials::NanAtTop),
            BF16 => (8, 7, 127, Specials::Ieee),
            F16 => (5, 10, 15, Specials::Ieee),
            _ => return None,
        };
        Some(Self { ty, exponent_bits, mantissa_bits, bias, specials })
    }

    /// The sign bit of an encoding. The bits below it are the magnitude.
    fn sign(self) -> i64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// How many more bits of mantissa f32 has.
    fn spare_bits(self) -> i64 {
        23 - self.mantissa_bits
    }

    /// What the bits of an f32 exceed those of a normal number by, once they are aligned.
    fn rebias(self) -> i64 {
        (127 - self.bias) << 23
    }

    fn least_normal(self) -> f64 {
        2f64.powi(1 - self.bias as i32)
    }

    fn least_subnormal(self) -> f64 {
        self.least_normal() / f64::from(1 << self.mantissa_bits)
    }

    /// The magnitude of the encoding of the largest number.
    fn largest_encoding(self) -> i64 {
        let reserved = match self.specials {
            Specials::Ieee => 1 << self.mantissa_bits,
            Specials::NanAtTop => 1,
            Specials::NanAtNegativeZero | Specials::None => 0,
        };
        self.sign() - 1 - reserved
    }

    fn largest(self) -> f64 {
        let bits = (self.largest_encoding() << self.spare_bits()) + self.rebias();
        f32::from_bits(bits as u32).into()
    }

    fn is_native(self, x: Lanes) -> bool {
        self.ty == F16 && x.emitter().features().half_conversion
    }

    /// The f32 that has the value of `stored`.
    pub fn decode(self, stored: Lanes) -> Lanes {
        let bits = stored.cast(I32);
        if self.ty == BF16 {
            return (bits << 16).bitcast(F32);
        }
        if self.ty == F8E8M0FNU {
            let power = (bits << 23).max(HALF).bitcast(F32);
            return power.unless(bits.eq(0xff), f64::NAN);
        }
        if self.is_native(stored) {
            // The instruction would turn a signalling NaN into a quiet one.
            let value = stored.bitcast(F16).cast(F32);
            let nan = (stored.signed().cast(I32) << 13) | INFINITY;
            return value.unless(value.is_nan(), nan.bitcast(F32));
        }
        let magnitude = bits & (self.sign() - 1);
        let aligned = magnitude << self.spare_bits();
        let subnormal = (magnitude.cast(F32) * self.least_subnormal()).signed();
        let number =
            magnitude.lt(1 << self.mantissa_bits).select(subnormal, aligned + self.rebias());
        let is_reserved = || magnitude.gt(self.largest_encoding());
        let value = match self.specials {
            Specials::Ieee => number.unless(is_reserved(), aligned | INFINITY),
            Specials::NanAtTop => number.unless(is_reserved(), NAN),
            Specials::NanAtNegativeZero => number.unless(bits.eq(self.sign()), NAN),
            Specials::None => number,
        };
        (value | ((bits & self.sign()) << i64::from(32 - self.ty.bits()))).bitcast(F32)
    }

    /// The encoding of `x`, which is one of this format's values.
    pub fn encode(self, x: Lanes) -> Lanes {
        let (bits, stored) = (x.unsigned(), stored_type(self.ty));
        if matches!(self.ty, BF16 | F8E8M0FNU) {
            return (bits >> self.spare_bits()).cast(stored);
        }
        let sign = (bits >> i64::from(32 - self.ty.bits())) & self.sign();
        let reserved = || (bits >> self.spare_bits()) & (self.sign() - 1);
        if self.is_native(x) {
            return x.cast(F16).unsigned().unless(x.is_nan(), (sign | reserved()).cast(stored));
        }
        let magnitude = x.abs();
        let normal = (magnitude.unsigned() - self.rebias()) >> self.spare_bits();
        let subnormal = (magnitude + self.subnormal_rounder()).unsigned() & (self.sign() - 1);
        let number = sign | magnitude.lt(self.least_normal()).select(subnormal, normal);
        let encoding = match self.specials {
            Specials::Ieee => magnitude.le(self.largest()).select(number, sign | reserved()),
            Specials::NanAtTop => number.unless(x.is_nan(), sign | (self.sign() - 1)),
            Specials::NanAtNegativeZero => number.unless(x.is_nan(), self.sign()),
            Specials::None => number,
        };
        encoding.cast(stored)
    }

    /// The least f32 whose last place is worth the least subnormal of this format.
    fn subnormal_rounder(self) -> f64 {
        self.least_subnormal() * f64::from(1 << 23)
    }

    /// The value nearest to the f32 `x`. Beyond the largest lies infinity, or else NaN.
    pub fn round(self, x: Lanes) -> Element {
        if self.is_native(x) {
            let half = x.cast(F16);
            let stored = Some(half.unsigned());
            return Element { stored, ..Element::from_parts(F16, [half.cast(F32)]) };
        }
        if self.ty == BF16 && x.emitter().features().bfloat_conversion {
            let stored = x.cast(BF16).unsigned();
            return Element {
                stored: Some(stored),
                ..Element::from_parts(BF16, [self.decode(stored)])
            };
        }
        let rounded = match self.ty {
            BF16 => round_off(x.unsigned(), 16).bitcast(F32).unless(x.is_nan(), f64::NAN),
            F8E8M0FNU => round_to_power_of_two(x),
            _ => self.round_in_software(x),
        };
        Element::from_parts(self.ty, [rounded])
    }

    fn round_in_software(self, x: Lanes) -> Lanes {
        let magnitude = x.abs();
        let normal = round_off(magnitude.unsigned(), self.spare_bits()).bitcast(F32);
        let subnormal = magnitude + self.subnormal_rounder() - self.subnormal_rounder();
        let nearest = magnitude.lt(self.least_normal()).select(subnormal, normal);
        let overflow = match self.specials {
            Specials::Ieee => f64::INFINITY,
            Specials::NanAtTop | Specials::NanAtNegativeZero => f64::NAN,
            Specials::None => self.largest(),
        };
        let nearest = nearest.unless(nearest.gt(self.largest()), overflow);
        match self.specials {
            Specials::None => nearest.copysign(x).unless(x.is_nan(), -0.0),
            // Adding zero turns -0 into +0.
            Specials::NanAtNegativeZero => nearest.unless(x.is_nan(), f64::NAN).copysign(x) + 0.0,
            _ => nearest.unless(x.is_nan(), f64::NAN).copysign(x),
        }
    }
}

/// Rounds to f8E8M0FNU, which has no sign and no zero. A tie goes up.
fn round_to_power_of_two(x: Lanes) -> Lanes {
    let bits = x.signed();
    // The least value, 2^-127, is subnormal as an f32.
    let power = ((bits + HALF) & INFINITY).unless(bits.lt(HALF + HALF / 2), HALF);
    (bits.gt(0) & bits.lt(INFINITY - HALF)).select(power.bitcast(F32), f64::NAN)
}

/// Rounds unsigned `bits` to a multiple of 2^`count`; a tie goes to the even multiple.
pub(super) fn round_off(bits: Lanes, count: i64) -> Lanes {
    let is_odd = (bits >> count) & 1;
    (bits + is_odd + ((1 << (count - 1)) - 1)) & (-1 << count)
}
