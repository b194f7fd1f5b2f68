//! The value of one element of any type, decoded from its bytes.

use half::{bf16, f16};
use num_complex::Complex;

use super::{ElementClass, ElementType};

/// One element, widened without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A boolean.
    Bool(bool),
    /// A signed or unsigned integer.
    Integer(i128),
    /// A real floating-point number.
    Float(f64),
    /// A complex number.
    Complex(Complex<f64>),
}

impl Scalar {
    /// The value of the element that takes up `bytes`.
    pub(crate) fn decode(element: ElementType, bytes: &[u8]) -> Self {
        let unused = 64 - element.real().bits();
        let high_bits = |bytes: &[u8]| {
            bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)) << unused
        };
        let float = |bytes| decode_float(element.real(), high_bits(bytes) >> unused);
        match element.class() {
            ElementClass::Bool => Self::Bool(bytes[0] != 0),
            ElementClass::Signed => Self::Integer((high_bits(bytes) as i64 >> unused).into()),
            ElementClass::Unsigned => Self::Integer((high_bits(bytes) >> unused).into()),
            ElementClass::Float => Self::Float(float(bytes)),
            ElementClass::Complex => {
                let (real, imaginary) = bytes.split_at(bytes.len() / 2);
                Self::Complex(Complex::new(float(real), float(imaginary)))
            }
        }
    }
}

/// The value of a float with these bits.
pub(crate) fn decode_float(element: ElementType, bits: u64) -> f64 {
    use ElementType::*;
    // The bits of the mantissa, the exponent's bias, and whether the top exponent is as in IEEE.
    let (mantissa_bits, bias, ieee) = match element {
        F32 => return f32::from_bits(bits as u32).into(),
        F16 => return f16::from_bits(bits as u16).into(),
        BF16 => return bf16::from_bits(bits as u16).into(),
        F8E8M0FNU if bits == 0xff => return f64::NAN,
        F8E8M0FNU => return power_of_two(bits as i32 - 127),
        F8E4M3FN if bits & 0x7f == 0x7f => return f64::NAN,
        F8E4M3FNUZ | F8E4M3B11FNUZ | F8E5M2FNUZ if bits == 0x80 => return f64::NAN,
        F4E2M1FN => (1, 1, false),
        F6E2M3FN => (3, 1, false),
        F6E3M2FN => (2, 3, false),
        F8E3M4 => (4, 3, true),
        F8E4M3 => (3, 7, true),
        F8E4M3FN => (3, 7, false),
        F8E4M3FNUZ => (3, 8, false),
        F8E4M3B11FNUZ => (3, 11, false),
        F8E5M2 => (2, 15, true),
        F8E5M2FNUZ => (2, 16, false),
        _ => return f64::from_bits(bits),
    };
    let sign = 1 << (element.bits() - 1);
    let exponent = (bits & (sign - 1)) >> mantissa_bits;
    let mantissa = bits & ((1 << mantissa_bits) - 1);
    let magnitude = if ieee && exponent == (sign - 1) >> mantissa_bits {
        if mantissa == 0 { f64::INFINITY } else { f64::NAN }
    } else {
        let significand = mantissa | u64::from(exponent != 0) << mantissa_bits;
        significand as f64 * power_of_two(exponent.max(1) as i32 - bias - mantissa_bits)
    };
    if bits & sign == 0 { magnitude } else { -magnitude }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::ElementType::*;
    use super::*;

    #[test]
    fn small_floats_have_their_known_ranges() {
        for (element, smallest, largest) in [
            (F4E2M1FN, 0.5, 6.0),
            (F6E2M3FN, 0.125, 7.5),
            (F6E3M2FN, 0.0625, 28.0),
            (F8E3M4, power_of_two(-6), 15.5),
            (F8E4M3, power_of_two(-9), 240.0),
            (F8E4M3FN, power_of_two(-9), 448.0),
            (F8E4M3FNUZ, power_of_two(-10), 240.0),
            (F8E4M3B11FNUZ, power_of_two(-13), 30.0),
            (F8E5M2, power_of_two(-16), 57344.0),
            (F8E5M2FNUZ, power_of_two(-17), 57344.0),
            (F8E8M0FNU, power_of_two(-127), power_of_two(127)),
        ] {
            let positive: Vec<_> = (0..1 << element.bits())
                .map(|bits| decode_float(element, bits))
                .filter(|value| value.is_finite() && *value > 0.0)
                .collect();
            assert!(positive.is_sorted(), "{element}");
            assert_eq!(
                (positive[0], positive[positive.len() - 1]),
                (smallest, largest),
                "{element}"
            );
        }
    }

    #[test]
    fn narrow_integers_ignore_their_high_bits() {
        assert_eq!(Scalar::decode(I4, &[0x0f]), Scalar::Integer(-1));
        assert_eq!(Scalar::decode(U2, &[0xfe]), Scalar::Integer(2));
        assert_eq!(Scalar::decode(U64, &[0xff; 8]), Scalar::Integer(u64::MAX.into()));
    }
}
