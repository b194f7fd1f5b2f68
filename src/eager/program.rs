//! An op as a program of its own, and the key under which that is cached.
//!
//! Invariant: two ops with one key have the same program.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Op;
use super::op::Form;
use crate::artifact::{Alias, AliasKind};
use crate::frontend::Module;
use crate::frontend::builder::{Builder, Value};
use crate::types::{Result, Shape, ValueType, invalid};

/// The text of a quantized element type, for an array whose shape is that of its storage.
pub(super) type Quantized = Option<Arc<str>>;

/// The type of an input.
pub(super) type Input<'a> = (&'a Shape, &'a Quantized);

pub(super) struct OpProgram {
    pub module: Module,
    pub results: Vec<Quantized>,
}

impl Op<'_> {
    /// The op as a program for inputs of these shapes, for a device that has a compiler of its own.
    /// That of `update_variable` gives the variable's new value; the other ops on variables, and
    /// `identity`, have none.
    pub fn to_module(&self, inputs: &[Shape]) -> Result<Module> {
        self.admit_count(inputs.len())?;
        Ok(self.program(&inputs.iter().map(|shape| (shape, &None)).collect_vec())?.module)
    }

    pub(super) fn program(&self, inputs: &[Input]) -> Result<OpProgram> {
        let builder = &Builder::brief(&self.name());
        let parameter = |&(shape, quantized): &Input| match quantized {
            Some(element) => builder.quantized_parameter(shape.dims(), element),
            None => builder.parameter(shape.clone()),
        };
        let inputs = inputs.iter().map(parameter).collect_vec();
        let results = match self.0 {
            Form::Method(request) => builder.request(request, &inputs),
            Form::Named(named) => builder.named(named, &inputs),
            Form::Trace { build, .. } => build.call(builder, &inputs),
            Form::Update { build, .. } => replacing(inputs[0], build.call(builder, &inputs))?,
            Form::Function(function) => {
                return Ok(OpProgram { module: function.module().clone(), results: Vec::new() });
            }
            Form::Builtin(_) => return Err(invalid!("`{self}` computes nothing")),
        };
        if results.iter().any(|result| matches!(result.ty(), Ok(ValueType::Tuple(_)))) {
            return Err(invalid!("`{self}` gives a tuple, which no tensor can hold"));
        }
        let quantized = results.iter().map(|it| it.quantized_element().map(Into::into)).collect();
        Ok(OpProgram { module: builder.build(results)?, results: quantized })
    }

    /// Whether only building the op can tell what it is.
    pub(super) fn captures(&self) -> bool {
        match self.0 {
            Form::Method(request) => request.bodies.iter().any(|body| body.build.captures()),
            Form::Named(named) => named.captures(),
            Form::Trace { build, .. } | Form::Update { build, .. } => build.captures(),
            Form::Function(_) | Form::Builtin(_) => false,
        }
    }
}

/// `results`, the first of which goes into the memory of `variable`.
fn replacing<'b>(variable: Value<'b>, results: Vec<Value<'b>>) -> Result<Vec<Value<'b>>> {
    let (old, new) = (variable.ty()?, results[0].ty()?);
    if old != new || variable.quantized_element() != results[0].quantized_element() {
        return Err(invalid!("a variable of {old} cannot be updated to {new}"));
    }
    variable.builder().alias(Alias::new(0, 0, AliasKind::May));
    Ok(results)
}

/// Every byte that a value gives a hasher. `Hash` is prefix-free, so equal keys mean equal values.
#[derive(Default)]
pub(super) struct Key(SmallVec<[u8; 512]>);

impl Key {
    pub fn add(&mut self, value: impl Hash) {
        value.hash(self);
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Hasher for Key {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        FxBuildHasher.hash_one(self.as_bytes())
    }
}
