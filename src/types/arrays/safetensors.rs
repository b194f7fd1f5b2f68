//! `.safetensors` files: the length of a JSON header, the header, and row-major arrays.

use safetensors::{Dtype, SafeTensors};

use super::{Item, StoredArray, check_rank};
use crate::types::{ElementType, Result, SharedBytes, invalid, unsupported};

const LENGTH_BYTES: usize = 8;

/// No header is 4 GB long, and each is a JSON object.
pub fn is(file: &[u8]) -> bool {
    matches!(file, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}

pub fn read(file: &SharedBytes) -> Result<Vec<StoredArray>> {
    let damaged = |cause: &dyn ToString| {
        invalid!("the .safetensors file is damaged or cut short: {}", cause.to_string())
    };
    let (header_bytes, header) = SafeTensors::read_metadata(file).map_err(|it| damaged(&it))?;
    let data = LENGTH_BYTES + header_bytes;
    let mut tensors = Vec::from_iter(header.tensors());
    tensors.sort_by(|(a, of_a), (b, of_b)| (of_a.data_offsets, a).cmp(&(of_b.data_offsets, b)));
    let arrays = tensors.into_iter().map(|(name, tensor)| {
        check_rank(tensor.shape.len()).map_err(|error| error.context(&name))?;
        let (start, end) = tensor.data_offsets;
        Ok(StoredArray {
            item: Item::Element(element(tensor.dtype).map_err(|error| error.context(&name))?),
            dims: tensor.shape.iter().map(|&size| size as i64).collect(),
            bytes: file.slice(data + start..data + end).ok_or_else(|| damaged(&name))?,
            name: Some(name),
        })
    });
    arrays.collect()
}

fn element(dtype: Dtype) -> Result<ElementType> {
    use ElementType::*;
    Ok(match dtype {
        Dtype::BOOL => Bool,
        Dtype::I8 => I8,
        Dtype::I16 => I16,
        Dtype::I32 => I32,
        Dtype::I64 => I64,
        Dtype::U8 => U8,
        Dtype::U16 => U16,
        Dtype::U32 => U32,
        Dtype::U64 => U64,
        Dtype::F8_E4M3 => F8E4M3FN,
        Dtype::F8_E4M3FNUZ => F8E4M3FNUZ,
        Dtype::F8_E5M2 => F8E5M2,
        Dtype::F8_E5M2FNUZ => F8E5M2FNUZ,
        Dtype::F8_E8M0 => F8E8M0FNU,
        Dtype::BF16 => BF16,
        Dtype::F16 => F16,
        Dtype::F32 => F32,
        Dtype::F64 => F64,
        Dtype::C64 => C64,
        packed => return Err(unsupported!("hloom cannot read the packed type {packed:?}")),
    })
}
