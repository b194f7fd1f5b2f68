//! Makes constants of the arguments to which the module's `loom.frozen` gives values.
//!
//! Arguments are numbered as a caller sees them: by leaves, and without a platform index.

use itertools::Itertools;

use super::analysis::compile_time::has_platform_index;
use super::rewrite::edit::erase_parameters;
use super::rewrite::functions::Functions;
use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Attr, Cursor, Entry, Op, Value};
use crate::types::{Result, ValueType, invalid, unsupported};

pub fn run(module: Op) -> Result<()> {
    let Some(frozen) = module.attribute(Entry::FROZEN) else { return Ok(()) };
    module.remove_attribute(Entry::FROZEN);
    let functions = Functions::of(module);
    let function = functions.entry()?;
    // No other function may be left that calls the entry as it was.
    functions.bound_growth(function)?;
    functions.prune(function)?;

    let entry = Entry { function, body: function.region(0) };
    let has_index =
        module.attribute(Entry::PLATFORM_INDEX).is_some() && has_platform_index(function);
    let parameters = entry.body.arguments().into_iter().skip(usize::from(has_index));
    let leaves = parameters.flat_map(|it| vec![it; it.ty().leaves().len()]).collect_vec();
    let mut positions = Vec::new();
    for (name, value) in frozen.as_dictionary().unwrap_or_default() {
        let leaf = name.strip_prefix("arg").and_then(|number| number.parse::<usize>().ok());
        let outcome = match leaf.and_then(|leaf| leaves.get(leaf)) {
            Some(&parameter) => replace(entry, parameter, value).map(|()| parameter.position()),
            None => Err(invalid!("the program takes {} arguments", leaves.len())),
        };
        positions.push(outcome.map_err(|it| it.context(format_args!("cannot freeze {name}")))?);
    }
    erase_parameters(entry, &positions);
    Ok(())
}

fn replace(entry: Entry, parameter: Value, value: Attr) -> Result<()> {
    let ty = parameter.ty();
    let expected = match ty.value_type()? {
        ValueType::Array(shape) => shape,
        ValueType::Token => return Err(invalid!("it is a token")),
        ValueType::Tuple(_) => return Err(unsupported!("it is part of a tuple")),
    };
    let given = value.as_dense().and_then(|_| value.ty().shape());
    let given = given.ok_or_else(|| invalid!("its value is no array"))?;
    if !expected.admits(&given) {
        return Err(invalid!("expected {expected}, but got {given}"));
    }
    let cursor = Cursor::before(entry.body.first().expect("a function ends in a return"));
    let exact = ty.scalar().tensor_of(given.dims(), None);
    let mut constant = cursor.op_typed(OpKind::Constant(value), &[], &[exact], &[]).result(0);
    if exact != ty {
        let cast = OpKind::Elementwise(Elementwise::Convert);
        constant = cursor.op_typed(cast, &[constant], &[ty], &[]).result(0);
    }
    parameter.replace_uses_with(constant);
    Ok(())
}
