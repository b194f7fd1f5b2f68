//! Makes the broadcasts of elementwise ops explicit, and gives CHLO's the core's spelling.

use super::respell;
use crate::ir::ops::{Elementwise, MathFunction, OpKind};
use crate::ir::{Attr, Cursor, Op, Value};
use crate::passes::rewrite::array::values;
use crate::types::{Result, unsupported};

pub fn expand(cursor: Cursor, op: Op, function: Elementwise) -> Option<Vec<Value>> {
    let dims = op.result(0).ty().dims();
    if op.operands().iter().any(|operand| operand.ty().dims() != dims) {
        return Some(broadcasting(cursor, op, function, None));
    }
    let x = cursor.wrap(op.operand(0));
    match function {
        // The parts of a complex square need care to stay exact, which the math function takes.
        Elementwise::Math(MathFunction::Square) if !x.element().is_complex() => {
            Some(vec![(x * x).value])
        }
        _ if op.name().starts_with("chlo.") => {
            Some(respell(cursor, op, OpKind::Elementwise(function)))
        }
        _ => None,
    }
}

/// `axes` says where the axes of an operand of lower rank go; by default they are the last.
pub fn broadcasting(
    cursor: Cursor,
    op: Op,
    function: Elementwise,
    axes: Option<&[usize]>,
) -> Vec<Value> {
    let shape = op.result(0).shape();
    let operands = values(cursor.wrap_all(&op.operands()).into_iter().map(|operand| match axes {
        Some(axes) if operand.dims().len() < shape.rank() => operand.broadcast(shape.dims(), axes),
        _ => operand.broadcast_to(shape.dims()),
    }));
    cursor.op_typed(OpKind::Elementwise(function), &operands, &op.result_types(), &[]).results()
}

pub fn constant_like(cursor: Cursor, op: Op, number: Attr) -> Result<Vec<Value>> {
    let shape = op.result(0).shape();
    let constant = match (number.as_f64(), number.as_i64()) {
        (Some(float), _) => cursor.splat(&shape, float),
        (_, Some(integer)) => cursor.splat(&shape, integer),
        _ => return Err(unsupported!("`{}` of {number} is not supported", op.name())),
    };
    Ok(vec![constant])
}
