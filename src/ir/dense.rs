//! Tensor constants, in the format that arrays have in memory.
//!
//! MLIR stores them the same way, except that a `dense` attribute packs booleans eight to a byte.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;

use itertools::Itertools;

use super::glue::glue;
use super::handle::{Nullable, bytes, mlir, string_ref};
use super::{Attr, Type};
use crate::types::{ElementType, Result, invalid};

/// The elements of a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dense<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Whether `bytes` is one element that stands for all. An empty tensor is not a splat.
    pub is_splat: bool,
}

/// Bytes that never change, and that are aligned for the elements which they hold.
pub type Elements = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// The number of elements of a static tensor type, and the bits of each.
fn extent(ty: Type) -> Option<(usize, usize)> {
    let count =
        ty.dims()?.iter().try_fold(1usize, |count, &dim| count.checked_mul(dim.try_into().ok()?));
    let is_index = mlir!(mlirTypeIsAIndex(ty.scalar().0));
    let bits = if is_index { 64 } else { ty.element()?.bits() };
    Some((count?, bits as usize))
}

/// Booleans that take a byte each, as MLIR stores them: the first in the lowest bit.
pub fn pack_booleans(booleans: &[u8]) -> Vec<u8> {
    let pack = |eight: &[u8]| eight.iter().rfold(0, |byte, &one| byte << 1 | u8::from(one != 0));
    booleans.chunks(8).map(pack).collect()
}

impl Attr {
    /// A constant of the static tensor type `ty`, from all its elements or from one for all.
    pub fn dense(ty: Type, data: &[u8]) -> Self {
        let (count, bits) = extent(ty).unwrap_or_else(|| panic!("no constant has the type {ty}"));
        let size = bits.div_ceil(8);
        assert!(data.len() == size || data.len() == count * size, "the data do not fit {ty}");
        let stored: Cow<[u8]> = match bits {
            _ if count == 0 => Cow::Borrowed(&[]),
            1 if data.iter().all(|&boolean| boolean != 0) => Cow::Borrowed(&[0xff]),
            1 => pack_booleans(data).into(),
            2..8 => data.iter().map(|byte| byte & ((1 << bits) - 1)).collect(),
            _ => data.into(),
        };
        let raw =
            mlir!(mlirDenseElementsAttrRawBufferGet(ty.0, stored.len(), stored.as_ptr().cast()));
        Self::non_null(raw).expect("the length has been checked")
    }

    /// A constant of the static tensor type `ty` that copies nothing. The context keeps `elements`.
    pub fn resource(ty: Type, name: &str, elements: Elements) -> Self {
        unsafe extern "C" fn release(owner: *mut c_void, _: *const c_void, _: usize, _: usize) {
            // SAFETY: this is the box below, which MLIR hands back once.
            drop(unsafe { Box::from_raw(owner.cast::<Elements>()) });
        }
        let data = (*elements).as_ref();
        let (start, length) = (data.as_ptr().cast_mut().cast(), data.len());
        let alignment = ty.element().map_or(1, |element| element.real().bytes());
        let (name, owner) = (string_ref(name), Box::into_raw(Box::new(elements)).cast());
        Self(mlir!(mlirUnmanagedDenseResourceElementsAttrGet(
            ty.0,
            name,
            start,
            length,
            alignment,
            false,
            Some(release),
            owner
        )))
    }

    /// A constant of the static tensor type `ty` that has no elements yet, and equals no other.
    pub fn placeholder(ty: Type, name: &str) -> Self {
        Self::parse(ty.context(), &format!("dense_resource<{name}> : {ty}")).expect("it is valid")
    }

    /// A constant of integers or indices, from all its elements or from one for all. They wrap.
    pub fn dense_i64s(ty: Type, values: &[i64]) -> Self {
        let size = ty.element().map_or(8, ElementType::bytes);
        let data = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size));
        Self::dense(ty, &data.collect_vec())
    }

    /// The elements of a `dense` attribute, or of a `dense_resource` whose data are present.
    /// Like any handle, they must not outlive the context.
    pub fn as_dense<'a>(self) -> Option<Dense<'a>> {
        let is_inline = mlir!(mlirAttributeIsADenseElements(self.0));
        if !is_inline && !mlir!(mlirAttributeIsADenseResourceElements(self.0)) {
            return None;
        }
        let (count, bits) = extent(self.ty())?;
        let is_splat = count > 0 && is_inline && mlir!(mlirDenseElementsAttrIsSplat(self.0));
        let count = if is_splat { 1 } else { count };
        let stored = bytes(glue!(hloomDenseStorage(self.0)));
        let bytes = if count == 0 {
            Cow::Borrowed(&[][..])
        } else if bits == 1 && is_inline {
            (0..count).map(|at| stored[at / 8] >> (at % 8) & 1).collect()
        } else if count.checked_mul(bits.div_ceil(8)) != Some(stored.len()) {
            return None;
        } else if bits == 1 {
            stored.iter().map(|&boolean| u8::from(boolean != 0)).collect()
        } else {
            stored.into()
        };
        Some(Dense { bytes, is_splat })
    }

    /// Writes every element of a constant, a splat's too, to memory of just that size.
    pub fn write_dense(self, memory: &mut [u8]) -> Result<()> {
        let dense = self
            .as_dense()
            .ok_or_else(|| invalid!("a constant of type {} has no data", self.ty()))?;
        for place in memory.chunks_exact_mut(dense.bytes.len().max(1)) {
            place.copy_from_slice(&dense.bytes);
        }
        Ok(())
    }

    /// A number or a boolean as a constant of rank 0, or an `array<…>` as one of rank 1.
    pub fn to_dense(self) -> Option<Self> {
        let (raw, context) = (self.0, self.context());
        if let Some(value) = self.as_i64() {
            let ty = self.ty();
            let bits = if mlir!(mlirTypeIsAInteger(ty.0)) {
                mlir!(mlirIntegerTypeGetWidth(ty.0))
            } else {
                64
            };
            let ty = if ty.element().is_some() { ty } else { Type::integer(context, bits) };
            return ty.element().map(|_| Self::dense_i64s(ty.tensor_of(&[], None), &[value]));
        }
        if self.as_f64().is_some() {
            return Some(Self(mlir!(mlirDenseElementsAttrSplatGet(
                self.ty().tensor_of(&[], None).0,
                raw
            ))));
        }
        macro_rules! array_of {
            ($element:ident, $is:ident, $get:ident) => {
                if mlir!($is(raw)) {
                    let count = mlir!(mlirDenseArrayGetNumElements(raw));
                    let values = (0..count).map(|at| mlir!($get(raw, at))).collect_vec();
                    let ty = Type::of_element(context, ElementType::$element);
                    return Some(Self::dense(
                        ty.tensor_of(&[count as i64], None),
                        bytemuck::cast_slice(&values),
                    ));
                }
            };
        }
        array_of!(Bool, mlirAttributeIsADenseBoolArray, mlirDenseBoolArrayGetElement);
        array_of!(I8, mlirAttributeIsADenseI8Array, mlirDenseI8ArrayGetElement);
        array_of!(I16, mlirAttributeIsADenseI16Array, mlirDenseI16ArrayGetElement);
        array_of!(I32, mlirAttributeIsADenseI32Array, mlirDenseI32ArrayGetElement);
        array_of!(I64, mlirAttributeIsADenseI64Array, mlirDenseI64ArrayGetElement);
        array_of!(F32, mlirAttributeIsADenseF32Array, mlirDenseF32ArrayGetElement);
        array_of!(F64, mlirAttributeIsADenseF64Array, mlirDenseF64ArrayGetElement);
        None
    }

    /// Every element of a constant of booleans, integers or indices.
    pub fn as_dense_i64s(self) -> Option<Vec<i64>> {
        /// No shape or list of groups is this long, but a splat could claim to be.
        const MOST_REPEATS: usize = 1 << 24;

        let dense = self.as_dense()?;
        let element = self.ty().element().unwrap_or(ElementType::I64);
        if element.is_float() || element.is_complex() {
            return None;
        }
        let is_signed = element.class() == crate::types::ElementClass::Signed;
        let unused = 64 - element.bits();
        let values = dense.bytes.chunks(element.bytes()).map(|bytes| {
            let high = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)) << unused;
            if is_signed { high as i64 >> unused } else { (high >> unused) as i64 }
        });
        let repeats = if dense.is_splat { extent(self.ty())?.0 } else { 1 };
        (repeats <= MOST_REPEATS).then(|| values.collect_vec().repeat(repeats))
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::ir::OwnedModule;
    use crate::types::Shape;

    #[test]
    fn every_type_and_length_reads_back() {
        let program = OwnedModule::empty();
        for (element, count) in ElementType::iter().cartesian_product([0, 2, 8, 11]) {
            let ty = Type::tensor(program.context(), &Shape::new(element, [count]));
            let size = element.bytes();
            let data = (0..count as usize * size).map(|at| (at / size % 2) as u8).collect_vec();
            let all = Dense { bytes: (&data).into(), is_splat: false };
            assert_eq!(Attr::dense(ty, &data).as_dense(), Some(all), "{ty}");
            for one in data.chunks(size) {
                let splat = Dense { bytes: one.into(), is_splat: true };
                assert_eq!(Attr::dense(ty, one).as_dense(), Some(splat), "{ty}");
            }
        }
    }

    #[test]
    fn integers_agree_with_their_text() {
        let program = OwnedModule::empty();
        for (text, values) in [
            ("dense<[-8, 7, -1]> : tensor<3xi4>", &[-8, 7, -1][..]),
            ("dense<[15, 0]> : tensor<2xui4>", &[15, 0]),
            ("dense<[true, false, true]> : tensor<3xi1>", &[1, 0, 1]),
            ("dense<-2> : tensor<2xi16>", &[-2, -2]),
            ("dense<[1, 0]> : tensor<2xindex>", &[1, 0]),
            ("dense<> : tensor<0x2xi64>", &[]),
        ] {
            let parsed = Attr::parse(program.context(), text).unwrap();
            assert_eq!(parsed.as_dense_i64s().unwrap(), values);
            assert_eq!(Attr::dense_i64s(parsed.ty(), values), parsed);
        }
    }

    #[test]
    fn a_resource_needs_its_data() {
        let text = r#"
            module attributes {
              a.given = dense_resource<blob> : tensor<2xi16>,
              a.longer = dense_resource<blob> : tensor<3xi16>,
              a.elided = dense_resource<__elided__> : tensor<2xi16>
            } {}
            {-# dialect_resources: {builtin: {blob: "0x400000000100FEFF"}} #-}"#;
        let program = OwnedModule::parse(text.as_bytes(), "resource.mlir").unwrap();
        let read = |name| program.module().attribute(name).unwrap().as_dense_i64s();
        assert_eq!(read("a.given"), Some(vec![1, -2]));
        assert_eq!(read("a.longer"), None);
        assert_eq!(read("a.elided"), None);
    }
}
