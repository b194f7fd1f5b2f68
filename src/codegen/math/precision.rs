//! What tells f32 from f64.

use crate::codegen::emit::Lanes;
use crate::types::ElementType;

#[derive(Clone, Copy)]
pub struct Precision {
    pub exponent_bits: i64,
    pub mantissa_bits: i64,
}

impl Precision {
    pub fn of(x: Lanes) -> Self {
        match x.ty() {
            ElementType::F32 => Self { exponent_bits: 8, mantissa_bits: 23 },
            _ => Self { exponent_bits: 11, mantissa_bits: 52 },
        }
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        2f64.powi(-self.mantissa_bits as i32)
    }
}
