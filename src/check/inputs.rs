//! Turns the constant inputs of a case into arguments.
//!
//! The inputs are what the entry gets from *data functions*, which only return constants. A case
//! with none has its inputs as constants in the entry itself. A use stays constant where no
//! real program would vary it. One that the compiler needs becomes a host input.

use super::is_named;
use crate::ir::checks::Check;
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Op, Opcode, Type, Use, Value};
use crate::types::{HostArray, Result, invalid};

/// A splat is cheap in a program however large it is, and stays one from this size on.
const MAX_SPLAT_BYTES: usize = 1 << 26;

/// Adds an argument to `entry` for each input, and gives their values.
pub fn extract(entry: Op, functions: &[Op]) -> Result<Vec<HostArray>> {
    let Some(&body) = entry.regions().first() else { return Ok(vec![]) };
    if body.argument_count() > 0 {
        return Err(
            entry.blame(invalid!("the entry of a self-checking case must take no arguments"))
        );
    }
    let can_vary = |user: &Use| !is_structural(*user);
    let inputs_among = |constants: Vec<(Value, Value)>| -> Vec<_> {
        let varies = |value: Value| value.uses().iter().any(can_vary);
        constants.into_iter().filter(|&(value, _)| varies(value)).collect()
    };
    let mut inputs =
        inputs_among(body.ops().into_iter().flat_map(|op| data(op, functions)).collect());
    if inputs.is_empty() {
        inputs =
            inputs_among(body.ops().into_iter().flat_map(Op::results).map(|x| (x, x)).collect());
    }

    let mut arrays = Vec::new();
    for (value, source) in inputs {
        let Some(array) = contents(source).transpose()? else { continue };
        let argument = body.add_argument(value.ty(), entry.location());
        for user in value.uses().into_iter().filter(can_vary) {
            user.op.set_operand(user.position, argument);
        }
        arrays.push(array);
    }
    let inputs: Vec<Type> = body.arguments().into_iter().map(Value::ty).collect();
    let results: Vec<Type> = body.yielded().into_iter().map(Value::ty).collect();
    entry.set_attribute(
        "function_type",
        Attr::of_type(Type::function(entry.context(), &inputs, &results)),
    );
    entry.remove_attribute("arg_attrs");
    Ok(arrays)
}

/// If `op` calls a data function: each result, with the constant that it is.
fn data(op: Op, functions: &[Op]) -> Vec<(Value, Value)> {
    let Some(body) = callee(op, functions).and_then(|callee| callee.regions().pop()) else {
        return vec![];
    };
    let returned = body.yielded();
    if op.operand_count() > 0 || returned.iter().any(|value| value.as_constant().is_none()) {
        return vec![];
    }
    op.results().into_iter().zip(returned).collect()
}

fn callee(op: Op, functions: &[Op]) -> Option<Op> {
    let name = op.attribute("callee").or_else(|| op.attribute("decomposition"))?;
    functions
        .iter()
        .copied()
        .find(|&function| name.as_symbol().is_some_and(|name| is_named(function, name)))
}

/// The elements of `value`, if it is a constant that a host array can hold.
fn contents(value: Value) -> Option<Result<HostArray>> {
    let (shape, constant) = (value.ty().shape()?, value.as_constant()?);
    let dense = constant.as_dense().filter(|_| constant.ty() == value.ty())?;
    if !dense.is_splat {
        return Some(HostArray::from_bytes(shape, &dense.bytes));
    }
    let repeated =
        (shape.bytes() < MAX_SPLAT_BYTES).then(|| dense.bytes.repeat(shape.count() as usize))?;
    Some(HostArray::from_bytes(shape, &repeated))
}

/// Whether a constant here is part of what the op is: an expected value, the start of a reduction,
/// or something that a combiner captures.
fn is_structural(Use { op, position }: Use) -> bool {
    let is_control = |op: Op| {
        matches!(
            op.opcode(),
            Opcode::Function | Opcode::Module | Opcode::While | Opcode::Case | Opcode::If
        )
    };
    let first_structural = match OpKind::of(op) {
        Ok(OpKind::Reduce { .. } | OpKind::ReduceWindow(_)) => op.result_count(),
        Ok(OpKind::SelectAndScatter(_)) => 2,
        _ if matches!(Check::of(op), Ok(Some(_))) => 1,
        _ => usize::MAX,
    };
    position >= first_structural || !op.ancestors().skip(1).all(is_control)
}
