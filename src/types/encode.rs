//! The bytes of one element of any type: the inverse of `Scalar::decode`.

use std::cmp::Ordering;

use half::{bf16, f16};
use num_complex::Complex;
use smallvec::SmallVec;

use super::{ElementClass, ElementType, Result, Scalar, decode_float, invalid};

impl Scalar {
    /// The bytes of this value as an element. An integer wraps around; a float is rounded to the
    /// nearest value that the type has, so an infinity saturates where there is none.
    pub(crate) fn encode(self, element: ElementType) -> SmallVec<[u8; 16]> {
        let (integer, mut number) = self.numbers();
        if matches!(self, Self::Integer(_)) && element.real() != ElementType::F64 {
            number.re = odd_f64(integer);
        }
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
        let parts = [(given.1.re, kept.re), (given.1.im, kept.im)];
        let is_in_range = |(given, kept)| is_only_rounded(element.real(), given, kept);
        if self.fits(element) && parts.into_iter().all(is_in_range) {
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
        ElementType::F16 => f16::from_f32(odd_f32(value)).to_bits().into(),
        ElementType::BF16 => bf16::from_f32(odd_f32(value)).to_bits().into(),
        _ => nearest(element, value),
    }
}

/// Rounds to the neighbour whose last bit is set. Rounding that again, to a narrower type, gives
/// what rounding once would: the first step never makes a tie.
fn odd_f32(value: f64) -> f32 {
    let near = value as f32;
    match f64::from(near).partial_cmp(&value).filter(|_| near.to_bits() & 1 == 0) {
        Some(Ordering::Less) => near.next_up(),
        Some(Ordering::Greater) => near.next_down(),
        _ => near,
    }
}

/// As [`odd_f32`], for an integer.
fn odd_f64(value: i128) -> f64 {
    let size = value.unsigned_abs();
    let dropped = (u128::BITS - size.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let kept = size >> dropped | u128::from(size.trailing_zeros() < dropped);
    ((kept << dropped) as f64).copysign(value as f64)
}

/// Whether `given` became `kept` by rounding, and not by overflowing or saturating.
fn is_only_rounded(element: ElementType, given: f64, kept: f64) -> bool {
    if given == kept || given.is_nan() && kept.is_nan() {
        return true;
    }
    if element.bits() > 8 {
        return given.is_finite() && kept.is_finite();
    }
    // A narrow type's range ends half a step beyond its largest number.
    let top = nearest(element, f64::MAX);
    let [below, largest] = [top - 1, top].map(|bits| decode_float(element, bits));
    let end = largest + (largest - below) / 2.0;
    let start = if element == ElementType::F8E8M0FNU { 0.0 } else { -end };
    (start..=end).contains(&given)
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
    fn a_number_just_beside_a_tie_is_rounded_once() {
        let (step, hair) = (|bits: i32| 0.5f64.powi(bits), 0.5f64.powi(40));
        for (element, value, rounded) in [
            (F16, Scalar::Float(1.0 + step(11) + hair), 1.0 + step(10)),
            (F16, Scalar::Float(1.0 + 3.0 * step(11) - hair), 1.0 + step(10)),
            (F16, Scalar::Float(1.0 + step(11)), 1.0),
            (BF16, Scalar::Float(-1.0 - step(8) - hair), -1.0 - step(7)),
            (BF16, Scalar::Float(1e300), f64::INFINITY),
            (F32, Scalar::Integer((1 << 60) + (1 << 36) + 1), ((1i64 << 60) + (1 << 37)) as f64),
        ] {
            let bytes = value.encode(element);
            assert_eq!(Scalar::decode(element, &bytes), Scalar::Float(rounded), "{value:?}");
        }
    }

    #[test]
    fn a_narrow_range_ends_half_a_step_beyond_the_largest_number() {
        for (element, inside, outside) in [
            (F8E4M3FN, 460.0, 470.0),
            (F8E5M2, -60000.0, -65536.0),
            (F4E2M1FN, 6.9, 8.0),
            (F8E8M0FNU, 0.75, -0.5),
        ] {
            assert!(Scalar::Float(inside).encode_within_range(element).is_ok(), "{element}");
            assert!(Scalar::Float(outside).encode_within_range(element).is_err(), "{element}");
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
