//! The bytes of one element of any type: the inverse of `Scalar::decode`.

use half::{bf16, f16};
use num_complex::Complex;
use smallvec::SmallVec;

use super::{ElementClass, ElementType, Result, Scalar, decode_float, invalid};

impl Scalar {
    /// The bytes of this value as an element. An integer wraps around; a float is rounded to the
    /// nearest value that the type has, so an infinity saturates where there is none.
    pub(crate) fn encode(self, element: ElementType) -> SmallVec<[u8; 16]> {
        let (integer, number) = self.numbers();
        let float = |value| u128::from(encode_float(element.real(), value));
        let bits = match element.class() {
            ElementClass::Bool => (number != Complex::ZERO).into(),
            ElementClass::Signed | ElementClass::Unsigned => {
                integer as u128 & ((1 << element.bits()) - 1)
            }
            ElementClass::Float => float(number.re),
            ElementClass::Complex => float(number.re) | float(number.im) << element.real().bits(),
        };
        bits.to_le_bytes()[..element.bytes()].into()
    }

    /// Whether [`Self::encode`] loses nothing but, in a float, the digits that it rounds away.
    pub(crate) fn fits(self, element: ElementType) -> bool {
        let (integer, number) = self.numbers();
        let is_whole = Complex::from(integer as f64) == number;
        match element.class() {
            ElementClass::Complex => true,
            ElementClass::Float => number.im == 0.0,
            _ => is_whole && Self::decode(element, &self.encode(element)).numbers().0 == integer,
        }
    }

    /// [`Self::encode`], unless the value does not [fit](Self::fits), overflows or saturates.
    pub(crate) fn encode_within_range(self, element: ElementType) -> Result<SmallVec<[u8; 16]>> {
        let bytes = self.encode(element);
        let (given, kept) = (self.numbers(), Self::decode(element, &bytes).numbers().1);
        // Even a type without a mantissa rounds by less than half.
        let is_near = |given: f64, kept: f64| {
            (given - kept).abs() <= (kept.abs() / 2.0).max(1.0) && kept.is_finite()
                || given == kept
                || given.is_nan() && kept.is_nan()
        };
        if self.fits(element) && is_near(given.1.re, kept.re) && is_near(given.1.im, kept.im) {
            return Ok(bytes);
        }
        Err(match self {
            Self::Float(value) => invalid!("{element} cannot hold {value:?}"),
            Self::Complex(value) => invalid!("{element} cannot hold {value}"),
            Self::Bool(_) | Self::Integer(_) => invalid!("{element} cannot hold {}", given.0),
        })
    }

    /// The value as an integer, truncated, and as a complex number.
    fn numbers(self) -> (i128, Complex<f64>) {
        match self {
            Self::Bool(value) => (value.into(), f64::from(value).into()),
            Self::Integer(value) => (value, (value as f64).into()),
            Self::Float(value) => (value as i128, value.into()),
            Self::Complex(value) => (value.re as i128, value),
        }
    }
}

fn encode_float(element: ElementType, value: f64) -> u64 {
    match element {
        ElementType::F64 => value.to_bits(),
        ElementType::F32 => (value as f32).to_bits().into(),
        ElementType::F16 => f16::from_f64(value).to_bits().into(),
        ElementType::BF16 => bf16::from_f64(value).to_bits().into(),
        _ => nearest(element, value),
    }
}

/// The bits of the value nearest to `value` in a type that has few enough values to try each.
fn nearest(element: ElementType, value: f64) -> u64 {
    let values = || (0..1 << element.bits()).map(|bits| (bits, decode_float(element, bits)));
    let largest =
        values().map(|(_, found)| found).filter(|found| found.is_finite()).fold(0.0, f64::max);
    let rank = |&(bits, found): &(u64, f64)| {
        let is_exact = found == value || found.is_nan() && value.is_nan();
        let distance = (found - value.clamp(-largest, largest)).abs();
        let has_other_sign = found.is_sign_negative() != value.is_sign_negative();
        (!is_exact, distance.to_bits(), has_other_sign, bits % 2)
    };
    values().min_by_key(rank).map_or(0, |(bits, _)| bits)
}

macro_rules! scalars {
    ($($native:ty => $variant:ident),*) => {$(
        impl From<$native> for Scalar {
            fn from(value: $native) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

scalars!(
    bool => Bool, i32 => Integer, i64 => Integer, i128 => Integer, u32 => Integer, u64 => Integer,
    f32 => Float, f64 => Float, Complex<f64> => Complex
);

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::ElementType::*;
    use super::*;

    #[test]
    fn every_narrow_value_is_encoded_as_it_was_decoded() {
        for element in ElementType::iter().filter(|element| element.bits() <= 8) {
            for byte in 0..=u8::MAX >> (8 - element.bits()) {
                let value = Scalar::decode(element, &[byte]);
                if !matches!(value, Scalar::Float(float) if float.is_nan()) {
                    assert_eq!(value.encode(element)[..], [byte], "{element}");
                }
            }
        }
    }

    #[test]
    fn narrow_floats_round_to_even_and_saturate() {
        for (element, value, rounded) in [
            (F4E2M1FN, 2.5, 2.0),
            (F4E2M1FN, 3.5, 4.0),
            (F8E4M3FN, f64::NEG_INFINITY, -448.0),
            (F8E5M2, f64::INFINITY, f64::INFINITY),
            (F6E2M3FN, 1e300, 7.5),
        ] {
            let bytes = Scalar::Float(value).encode(element);
            assert_eq!(Scalar::decode(element, &bytes), Scalar::Float(rounded), "{element}");
        }
    }
}
