//! Brings the regions of reductions, scatters and sorts into the form that kernels can emit: scalar
//! elementwise ops on the inputs' element types. An op whose region is anything else becomes loops.

use itertools::Itertools;

use super::{is_scalar, loops};
use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Mapping, Op, Opcode, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::{apply_elementwise, rebuild, types_of};
use crate::types::{Result, unsupported};

pub fn expand(cursor: Cursor, op: Op, kind: &OpKind) -> Option<Vec<Value>> {
    if let Some(promoted) = promote(cursor, op, kind) {
        return Some(promoted);
    }
    capture_no_constants(op);
    if is_elementwise(op.region(0)) && op.captures().is_empty() {
        return None;
    }
    match kind {
        OpKind::Reduce { axes } => Some(loops::reduce(cursor, op, axes)),
        OpKind::ReduceWindow(window) => Some(loops::reduce_window(cursor, op, window)),
        OpKind::Scatter(scatter) => Some(loops::scatter(cursor, op, &scatter.indexing)),
        &OpKind::Sort { axis, .. } => Some(loops::sort(cursor, op, axis)),
        _ => None,
    }
}

/// For `loom.scan`, which `simplify` makes in this form, and which has no other.
pub fn require_core_form(op: Op) -> Result<()> {
    let is_promoted = types_of(&op.operands()) != op.result_types();
    if is_promoted || !is_elementwise(op.region(0)) || !op.captures().is_empty() {
        return Err(unsupported!(
            "the region of `{}` must be elementwise on the inputs' types, and capture nothing",
            op.name()
        ));
    }
    Ok(())
}

pub fn map(cursor: Cursor, op: Op) -> Vec<Value> {
    values(apply(cursor, op.region(0), &cursor.wrap_all(&op.operands())))
}

/// Applies `body`, a function of scalars, at each position of `arguments`.
pub fn apply(cursor: Cursor, body: Block, arguments: &[Array]) -> Vec<Array> {
    if arguments[0].dims().is_empty() {
        cursor.wrap_all(&cursor.inline(body, &values(arguments.iter().copied())))
    } else if is_elementwise(body) {
        apply_elementwise(cursor, body, arguments)
    } else {
        loops::map(cursor, body, arguments)
    }
}

fn is_elementwise(body: Block) -> bool {
    body.ops().into_iter().all(|op| {
        let kind = OpKind::of(op);
        matches!(kind, Ok(OpKind::Elementwise(_) | OpKind::Constant(_) | OpKind::Return))
            && op.operands().into_iter().chain(op.results()).all(is_scalar)
    })
}

/// A region may work on wider types than the inputs have: then the inputs are converted first.
fn promote(cursor: Cursor, op: Op, kind: &OpKind) -> Option<Vec<Value>> {
    let count = op.result_count();
    let second = match kind {
        OpKind::Scatter(_) => count + 1,
        OpKind::Sort { .. } => return None,
        _ => count,
    };
    let mut operands = op.operands();
    for (position, result) in op.results().into_iter().enumerate() {
        for at in [position, second + position] {
            operands[at] = cursor.wrap(operands[at]).convert(result.shape().element()).value;
        }
    }
    (operands != op.operands()).then(|| rebuild(op, &operands, &op.result_types()).results())
}

/// Gives the region its own copy of each constant that it takes from outside.
fn capture_no_constants(op: Op) {
    let Some(first) = op.region(0).first() else { return };
    let constants = op.captures().into_iter().filter_map(Value::producer);
    let mut copies = Mapping::default();
    for constant in constants.filter(|outer| outer.is(Opcode::Constant)) {
        Cursor::before(first).copy(constant, &mut copies);
    }
    for user in op.nested() {
        let operands = user.operands().into_iter();
        user.set_operands(
            &operands.map(|value| *copies.get(&value).unwrap_or(&value)).collect_vec(),
        );
    }
}
