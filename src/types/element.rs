//! The types of an array's elements.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::{Error, invalid};

/// The type of an array's elements. It prints and parses as MLIR spells it.
///
/// In memory every element takes whole bytes: a type narrower than 8 bits lies in the low bits
/// of one byte, and a boolean is a byte that holds 0 or 1.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumIter,
    EnumString,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = no_such_type)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the StableHLO type of that name")]
pub enum ElementType {
    #[strum(to_string = "i1")]
    Bool,
    I2,
    I4,
    I8,
    I16,
    I32,
    I64,
    #[strum(to_string = "ui2")]
    U2,
    #[strum(to_string = "ui4")]
    U4,
    #[strum(to_string = "ui8")]
    U8,
    #[strum(to_string = "ui16")]
    U16,
    #[strum(to_string = "ui32")]
    U32,
    #[strum(to_string = "ui64")]
    U64,
    #[strum(to_string = "f4E2M1FN")]
    F4E2M1FN,
    #[strum(to_string = "f6E2M3FN")]
    F6E2M3FN,
    #[strum(to_string = "f6E3M2FN")]
    F6E3M2FN,
    #[strum(to_string = "f8E3M4")]
    F8E3M4,
    #[strum(to_string = "f8E4M3")]
    F8E4M3,
    #[strum(to_string = "f8E4M3FN")]
    F8E4M3FN,
    #[strum(to_string = "f8E4M3FNUZ")]
    F8E4M3FNUZ,
    #[strum(to_string = "f8E4M3B11FNUZ")]
    F8E4M3B11FNUZ,
    #[strum(to_string = "f8E5M2")]
    F8E5M2,
    #[strum(to_string = "f8E5M2FNUZ")]
    F8E5M2FNUZ,
    #[strum(to_string = "f8E8M0FNU")]
    F8E8M0FNU,
    BF16,
    F16,
    F32,
    F64,
    #[strum(to_string = "complex<f32>")]
    C64,
    #[strum(to_string = "complex<f64>")]
    C128,
}

fn no_such_type(name: &str) -> Error {
    invalid!("there is no element type `{name}`")
}

/// The kinds of arithmetic that element types have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ElementClass {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

impl ElementType {
    /// The number of bits that carry the value.
    pub fn bits(self) -> u32 {
        use ElementType::*;
        match self {
            Bool => 1,
            I2 | U2 => 2,
            I4 | U4 | F4E2M1FN => 4,
            F6E2M3FN | F6E3M2FN => 6,
            I8 | U8 | F8E3M4 | F8E4M3 | F8E4M3FN | F8E4M3FNUZ | F8E4M3B11FNUZ | F8E5M2
            | F8E5M2FNUZ | F8E8M0FNU => 8,
            I16 | U16 | BF16 | F16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | F64 | C64 => 64,
            C128 => 128,
        }
    }

    /// The number of bytes that an element takes in memory.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub(crate) fn class(self) -> ElementClass {
        use ElementType::*;
        match self {
            Bool => ElementClass::Bool,
            I2 | I4 | I8 | I16 | I32 | I64 => ElementClass::Signed,
            U2 | U4 | U8 | U16 | U32 | U64 => ElementClass::Unsigned,
            C64 | C128 => ElementClass::Complex,
            _ => ElementClass::Float,
        }
    }

    /// Whether this is a signed or unsigned integer type. A boolean is not.
    pub fn is_integer(self) -> bool {
        matches!(self.class(), ElementClass::Signed | ElementClass::Unsigned)
    }

    /// Whether this is a real floating-point type.
    pub fn is_float(self) -> bool {
        self.class() == ElementClass::Float
    }

    /// Whether this is a complex type.
    pub fn is_complex(self) -> bool {
        self.class() == ElementClass::Complex
    }

    /// The type of the real part: for a type that is not complex, the type itself.
    pub fn real(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }
}
