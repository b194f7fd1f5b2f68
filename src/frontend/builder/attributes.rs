//! A user's attributes as MLIR's: the inverse of `frontend::attributes`.

use itertools::Itertools;

use super::Builder;
use crate::artifact::{Attribute, Attributes};
use crate::ir::{Attr, Type};
use crate::types::{Scalar, invalid};

#[track_caller]
pub(super) fn dictionary(builder: &Builder, attributes: &Attributes) -> Attr {
    let mut entries = Vec::new();
    for (name, value) in attributes.iter() {
        if name.is_empty() {
            builder.fail(invalid!("an attribute must have a name"));
        }
        entries.push((name, attribute(builder, value)));
    }
    Attr::dictionary(builder.program.context(), &entries)
}

#[track_caller]
fn attribute(builder: &Builder, value: &Attribute) -> Attr {
    let context = builder.program.context();
    match value {
        Attribute::Scalar(array) => {
            let ty = Type::of_element(context, array.shape().element());
            match array.values().exactly_one() {
                Ok(Scalar::Bool(value)) => Attr::bool(context, value),
                Ok(Scalar::Integer(value)) => Attr::integer(ty, value as i64),
                Ok(Scalar::Float(value)) => Attr::float(ty, value),
                _ => builder.dense(array),
            }
        }
        Attribute::Array(array) => builder.dense(array),
        Attribute::String(bytes) => Attr::string(context, bytes),
        Attribute::List(items) => {
            Attr::array(context, &items.iter().map(|item| attribute(builder, item)).collect_vec())
        }
        Attribute::Dictionary(nested) => dictionary(builder, nested),
    }
}
