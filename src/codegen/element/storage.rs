//! Converts between elements as they lie in memory and as they are computed on.
//!
//! Invariant: encoding what was decoded gives the same bits, those of a NaN included.

use super::narrow::Format;
use super::{Element, Parts, integer};
use crate::codegen::emit::{Emitter, Lanes};
use crate::types::ElementType::{self, *};

/// The machine type of one part of an element in memory.
pub fn stored_type(ty: ElementType) -> ElementType {
    match ty {
        Bool => U8,
        BF16 | F16 => U16,
        _ if Format::of(ty).is_some() => U8,
        _ => register_type(ty),
    }
}

/// The machine type of one part of an [`Element`].
pub fn register_type(ty: ElementType) -> ElementType {
    match ty {
        I2 | I4 => I8,
        U2 | U4 => U8,
        _ if Format::of(ty).is_some() => F32,
        _ => ty.real(),
    }
}

impl<'e> Element<'e> {
    /// The scalar whose bytes in memory, as a little-endian number, are `bits`.
    pub fn constant(emitter: &'e Emitter, ty: ElementType, bits: u128) -> Self {
        let (stored, bytes) = (stored_type(ty), bits.to_le_bytes());
        let part = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let (value, integer) = match stored {
                F32 => (f32::from_bits(bits as u32).into(), U32),
                F64 => (f64::from_bits(bits), U64),
                _ => return emitter.int(stored, bits as i64),
            };
            match value.is_nan() {
                true => emitter.int(integer, bits as i64).bitcast(stored),
                false => emitter.float(stored, value),
            }
        };
        match ty {
            Bool => emitter.int(Bool, (bytes[0] != 0).into()).into(),
            _ => Self::decode(ty, bytes[..ty.bytes()].chunks(stored.bytes()).map(part)),
        }
    }

    /// The element whose parts lie in memory as `stored`, each of [`stored_type`].
    pub fn decode(ty: ElementType, stored: impl IntoIterator<Item = Lanes<'e>>) -> Self {
        let parts: Parts = stored.into_iter().map(|part| part.bitcast(stored_type(ty))).collect();
        match Format::of(ty) {
            Some(format) => {
                let stored = low_bits(parts[0], ty);
                Self { stored: Some(stored), ..Self::from_parts(ty, [format.decode(stored)]) }
            }
            None if ty == Bool => parts[0].ne(0).into(),
            None if ty.is_integer() => integer::wrap(parts[0], ty),
            None => Self::from_parts(ty, parts),
        }
    }

    /// The parts as they lie in memory, each of [`stored_type`].
    pub fn encode(self) -> Parts<'e> {
        let stored = match Format::of(self.ty) {
            Some(format) => self.stored.unwrap_or_else(|| format.encode(self.real)),
            None if self.ty == Bool => self.real.cast(U8),
            None if matches!(self.ty, I2 | I4) => low_bits(self.real, self.ty),
            None => return self.parts(),
        };
        [stored].into_iter().collect()
    }
}

/// The bits of an integer that `ty` has, with zeros above them.
pub(super) fn low_bits(x: Lanes, ty: ElementType) -> Lanes {
    if ty.bits() < x.ty().bits() { x & ((1 << ty.bits()) - 1) } else { x }
}
