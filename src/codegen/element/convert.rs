//! Conversions between element types. A value is rounded once, to the nearest.

use super::narrow::Format;
use super::{Element, integer, register_type, stored_type};
use crate::codegen::emit::Lanes;
use crate::codegen::math::Precision;
use crate::types::ElementClass;
use crate::types::ElementType::{self, *};

pub(super) fn convert(x: Element, ty: ElementType) -> Element {
    if x.ty == ty {
        return x;
    }
    // A complex number that becomes a real one loses its imaginary part.
    let real = x.real;
    match ty.class() {
        ElementClass::Bool => real.cast(Bool).into(),
        ElementClass::Complex => {
            let re = real.cast(ty.real());
            let im = x.imaginary.map_or_else(|| re.constant(0), |im| im.cast(ty.real()));
            Element::from_parts(ty, [re, im])
        }
        ElementClass::Float => match Format::of(ty) {
            // They hold every byte exactly.
            Some(_) if x.ty.is_integer() && x.ty.bits() <= 8 && matches!(ty, BF16 | F16) => {
                Element::from_parts(ty, [real.cast(F32)])
            }
            Some(format) => format.round(round_to_odd(real)),
            None => real.cast(ty).into(),
        },
        _ if real.ty().is_float() => Element::from_parts(ty, [saturate(real, ty)]),
        _ => integer::wrap(real.cast(register_type(ty)), ty),
    }
}

/// The same bits as another type of the same width.
pub(super) fn bitcast(x: Element, ty: ElementType) -> Element {
    let stored = x.encode();
    match (x.ty.is_complex(), ty.is_complex()) {
        (true, false) => {
            let [low, high] = [0, 1].map(|part| stored[part].unsigned().cast(U64));
            Element::decode(ty, [low | (high << 32)])
        }
        (false, true) => {
            let bits = stored[0].unsigned();
            Element::decode(ty, [bits.cast(U32), (bits >> 32).cast(U32)])
        }
        _ => Element::decode(ty, stored),
    }
}

/// `x` as an f32 whose last bit is set if any were lost, so that it can be rounded again.
fn round_to_odd(x: Lanes) -> Lanes {
    let wide = match x.ty() {
        F64 => x,
        I32 | U32 => x.cast(F64),
        I64 | U64 => {
            let sticky = (x | ((x & 0x7ff) + 0x7ff)) & !0x7ff;
            x.unless(x.abs().unsigned().ge(1 << 53), sticky).cast(F64)
        }
        _ => return x.cast(F32),
    };
    let nearest = wide.cast(F32);
    let widened = nearest.cast(F64);
    let truncated = nearest.unsigned() - widened.abs().gt(wide.abs()).cast(U32);
    (truncated | widened.ne(wide).cast(U32)).bitcast(F32)
}

/// Truncates a float to the integer type `ty`, saturating. A NaN gives 0.
fn saturate(x: Lanes, ty: ElementType) -> Lanes {
    let (least, greatest) = integer::range(ty);
    // Above this, the next float is too large for the type.
    let lost_bits = (i64::from(greatest.ilog2()) - Precision::of(x).mantissa_bits).max(0);
    let last_float = (greatest >> lost_bits << lost_bits) as f64;
    let bounded = x.max(least as f64).min(last_float).unless(x.is_nan(), 0);
    let whole = bounded.cast(if ty.bits() < 32 { I32 } else { ty }).cast(stored_type(ty));
    if lost_bits == 0 { whole } else { whole.unless(x.gt(last_float), greatest as i64) }
}
