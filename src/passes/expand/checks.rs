//! Turns the checks, probes and prints of self-checking programs into calls that have effects.

use super::custom_call::{Effect, builtin};
use crate::ir::checks::{Check, Expected, Rule};
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Cursor, Op, Opcode, Type, Value};
use crate::types::{ElementType, Result};

pub fn to_calls(entry: Op) -> Result<()> {
    for op in entry.nested() {
        if let Some(results) = expand(Cursor::before(op), op)? {
            op.replace_with(&results);
        }
    }
    Ok(())
}

/// The results that replace `op`, if it is one of these ops.
fn expand(cursor: Cursor, op: Op) -> Result<Option<Vec<Value>>> {
    let call = |target, attributes: &[(&str, Attr)]| {
        builtin(cursor, target, &op.operands(), &[], attributes, Effect::Ordered);
    };
    if op.is(Opcode::Print) {
        call("print", &[]);
        return Ok(Some(vec![]));
    }
    if let (true, Some(name)) = (op.is(Opcode::Probe), op.attribute("probe_id")) {
        call("probe", &[("probe", name)]);
        return Ok(Some(op.operands()));
    }
    Ok(Check::of(op)?.map(|check| compare(cursor, op, check)))
}

fn compare(cursor: Cursor, op: Op, check: Check) -> Vec<Value> {
    let context = cursor.context();
    let integer = |value| Attr::i64(context, value);
    let mut attributes = match check.rule {
        Rule::Equal => vec![],
        Rule::Within(tolerance) => {
            let ty = Type::of_element(context, ElementType::F64);
            vec![("tolerance", Attr::float(ty, tolerance))]
        }
        Rule::Ulps { min, max } => vec![("min_ulps", integer(min)), ("max_ulps", integer(max))],
    };
    attributes.extend(check.id.map(|id| ("id", integer(id))));
    let mut operands = op.operands();
    match check.expected {
        Expected::Operand => {}
        Expected::Constant(value) => {
            operands
                .push(cursor.op_typed(OpKind::Constant(value), &[], &[value.ty()], &[]).result(0));
        }
        Expected::Probe { name, iteration } => {
            attributes.extend([("probe", name), ("iteration", integer(iteration))]);
        }
    }
    builtin(cursor, "check", &operands, &op.result_types(), &attributes, Effect::Ordered)
}
