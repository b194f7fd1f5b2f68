//! MLIR's attributes as the plain data that handlers and custom devices read.

use itertools::Itertools;

use crate::artifact::{Attribute, Attributes};
use crate::ir::Attr;
use crate::types::{HostArray, Result, unsupported};

pub fn dictionary(entries: Vec<(String, Attr)>) -> Result<Attributes> {
    let entry = |(name, value): (String, Attr)| match attribute(value) {
        Ok(value) => Ok((name, value)),
        Err(error) => Err(error.context(format!("the attribute `{name}`"))),
    };
    entries.into_iter().map(entry).collect()
}

fn attribute(value: Attr) -> Result<Attribute> {
    Ok(if let Some(text) = value.as_bytes() {
        Attribute::String(text.to_vec())
    } else if let Some(case) = value.as_case() {
        Attribute::String(case.into())
    } else if let Some(entries) = value.fields().unwrap_or(value).as_dictionary() {
        Attribute::Dictionary(dictionary(entries)?)
    } else if let Some(items) = value.as_array() {
        Attribute::List(items.into_iter().map(attribute).try_collect()?)
    } else {
        let array = tensor(value.to_dense().unwrap_or(value))?;
        let is_number = array.shape().rank() == 0 && !value.ty().is_tensor();
        if is_number { Attribute::Scalar(array) } else { Attribute::Array(array) }
    })
}

pub fn tensor(value: Attr) -> Result<HostArray> {
    let shape = value.ty().shape();
    let mut array =
        HostArray::zeros(shape.ok_or_else(|| unsupported!("a handler cannot take `{value}`"))?)?;
    value.write_dense(array.as_mut_bytes())?;
    Ok(array)
}
