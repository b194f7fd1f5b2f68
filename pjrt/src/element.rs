//! The API's numbers for element types.

use std::ffi::c_int;

use hloom::{ElementType, Result};

use crate::error::unsupported;

pub const TOKEN: c_int = 23;

pub const CODES: [(ElementType, c_int); 30] = {
    use ElementType::*;
    [
        (Bool, 1),
        (I8, 2),
        (I16, 3),
        (I32, 4),
        (I64, 5),
        (U8, 6),
        (U16, 7),
        (U32, 8),
        (U64, 9),
        (F16, 10),
        (F32, 11),
        (F64, 12),
        (BF16, 13),
        (C64, 14),
        (C128, 15),
        (F8E5M2, 16),
        (F8E4M3FN, 17),
        (F8E4M3B11FNUZ, 18),
        (F8E5M2FNUZ, 19),
        (F8E4M3FNUZ, 20),
        (I4, 21),
        (U4, 22),
        (I2, 24),
        (U2, 25),
        (F8E4M3, 26),
        (F8E3M4, 27),
        (F8E8M0FNU, 28),
        (F4E2M1FN, 29),
        (F6E2M3FN, 32),
        (F6E3M2FN, 33),
    ]
};

pub fn from_code(code: c_int) -> Result<ElementType> {
    let found = CODES.iter().find(|known| known.1 == code).map(|known| known.0);
    found.ok_or_else(|| unsupported(format!("hloom has no element type with PJRT's number {code}")))
}

/// 0, which stands for no type, if the API has no number for it.
pub fn to_code(element: ElementType) -> c_int {
    CODES.iter().find(|known| known.0 == element).map_or(0, |known| known.1)
}
