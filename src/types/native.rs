//! The Rust types that stand for element types, and views of bytes as slices of them.

use bytemuck::{CheckedBitPattern, NoUninit, checked};
use half::{bf16, f16};
use num_complex::Complex;

use super::{ElementType, Result, Shape, invalid};

/// A Rust type that has the memory layout of an [`ElementType`].
///
/// The types that Rust lacks, such as `i4` and `f8E5M2`, are read and written as bytes.
pub trait Element: sealed::Sealed + Copy + Send + Sync + 'static {
    /// The element type that this type stands for.
    const TYPE: ElementType;
}

mod sealed {
    pub trait Sealed: super::CheckedBitPattern + super::NoUninit {}
}

macro_rules! elements {
    ($($native:ty => $element:ident),*) => {$(
        impl sealed::Sealed for $native {}
        impl Element for $native {
            const TYPE: ElementType = ElementType::$element;
        }
    )*};
}

elements!(
    bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32,
    u64 => U64, bf16 => BF16, f16 => F16, f32 => F32, f64 => F64, Complex<f32> => C64,
    Complex<f64> => C128
);

fn check_type<T: Element>(shape: &Shape) -> Result<()> {
    if shape.element() != T::TYPE {
        return Err(invalid!("expected elements of type {}, but the array is {shape}", T::TYPE));
    }
    Ok(())
}

/// The elements of the array of `shape` that lies in `bytes`.
pub(crate) fn elements<'a, T: Element>(shape: &Shape, bytes: &'a [u8]) -> Result<&'a [T]> {
    check_type::<T>(shape)?;
    if bytes.is_empty() {
        return Ok(&[]);
    }
    checked::try_cast_slice(bytes).map_err(|error| invalid!("cannot read {shape}: {error}"))
}

/// As [`elements`], for writing. The bytes may be left over from another array.
pub(crate) fn elements_mut<'a, T: Element>(
    shape: &Shape,
    bytes: &'a mut [u8],
) -> Result<&'a mut [T]> {
    check_type::<T>(shape)?;
    if bytes.is_empty() {
        return Ok(&mut []);
    }
    normalize(T::TYPE, bytes);
    checked::try_cast_slice_mut(bytes).map_err(|error| invalid!("cannot write {shape}: {error}"))
}

/// Makes every boolean 0 or 1, and clears the unused high bits of narrow elements.
pub(crate) fn normalize(element: ElementType, bytes: &mut [u8]) {
    match element.bits() {
        1 => bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0)),
        bits @ ..8 => bytes.iter_mut().for_each(|byte| *byte &= (1 << bits) - 1),
        _ => {}
    }
}
