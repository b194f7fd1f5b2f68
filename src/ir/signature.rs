//! Functions, and the types of the values that pass in and out of them.

use itertools::Itertools;

use super::{Attr, Block, Context, Cursor, Op, Type, Value};
use crate::types::{Result, Shape, ValueType, invalid, unsupported};

impl Type {
    pub fn of_value(context: Context, ty: &ValueType) -> Result<Self> {
        match ty {
            ValueType::Array(shape) if shape.dims().iter().any(|&size| size < 0) => {
                Err(invalid!("the dimensions of {shape} cannot be negative"))
            }
            ValueType::Array(shape) => Ok(Self::tensor(context, shape)),
            ValueType::Token => Ok(Self::token(context)),
            ValueType::Tuple(members) => {
                let members: Vec<_> =
                    members.iter().map(|member| Self::of_value(context, member)).try_collect()?;
                Ok(Self::tuple(context, &members))
            }
        }
    }

    /// The type as a user sees it. A quantized array is an array of its storage type.
    pub fn value_type(self) -> Result<ValueType> {
        if let Some(members) = self.tuple_members() {
            return members.into_iter().map(Self::value_type).try_collect().map(ValueType::Tuple);
        }
        let element = self.element().or_else(|| Some(self.quantization()?.storage));
        match element.zip(self.dims()) {
            Some((element, dims)) => Ok(ValueType::Array(Shape::new(element, dims))),
            None if self.is_token() => Ok(ValueType::Token),
            None => Err(unsupported!("`{self}` cannot be passed to or from a program")),
        }
    }

    /// Whether some dimension, or the rank, is unknown here or within.
    pub fn is_dynamic(self) -> bool {
        if let Some(dims) = self.dims() {
            return dims.contains(&Self::DYNAMIC);
        }
        match self.tuple_members().or_else(|| self.future_members()) {
            Some(members) => members.into_iter().any(Self::is_dynamic),
            None => self.scalar() != self,
        }
    }

    /// A type that nests as this one does, of the next of `leaves`, as far as they go.
    pub fn with_leaves(self, leaves: &mut impl Iterator<Item = Self>) -> Self {
        let Some(members) = self.tuple_members() else { return leaves.next().unwrap_or(self) };
        let members = members.into_iter().map(|member| member.with_leaves(leaves));
        Self::tuple(self.context(), &members.collect_vec())
    }

    /// The types within nested tuples, depth first. Any other type is its own only leaf.
    pub fn leaves(self) -> Vec<Self> {
        self.tuple_members()
            .map_or(vec![self], |members| members.into_iter().flat_map(Self::leaves).collect())
    }
}

impl Cursor {
    /// Creates a function, which gets its type from [`Self::end_function`].
    pub fn function(self, name: &str, body: Block) -> Op {
        self.create(
            "func.func",
            &[],
            &[],
            &[("sym_name", Attr::string(self.context(), name))],
            &[body],
        )
    }

    /// Returns `results` from the function whose body this is.
    pub fn end_function(self, results: &[Value]) {
        let types = |values: &[Value]| values.iter().map(|value| value.ty()).collect_vec();
        let ty = Type::function(self.context(), &types(&self.block().arguments()), &types(results));
        let function = self.create("func.return", results, &[], &[], &[]).parent();
        function
            .expect("a body is in a function")
            .set_attribute("function_type", Attr::of_type(ty));
    }
}
