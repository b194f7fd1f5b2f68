//! The custom calls that stand for a top-k.

use itertools::Itertools;

use crate::ir::ops::{CustomCall, Direction, Elementwise, OpKind};
use crate::ir::{Block, Cursor, Op, Opcode, Value};
use crate::passes::rewrite::array::values;
use crate::passes::rewrite::edit::{MHLO_ATTRIBUTES, types_of};
use crate::passes::rewrite::functions::{APPROXIMATE_TOP_K, Functions};
use crate::types::{ElementType, Result, invalid, unsupported};

pub fn approximate_all(entry: Op, functions: &Functions) -> Result<()> {
    for op in entry.nested().into_iter().filter(|op| op.is(Opcode::CustomCall)) {
        if let OpKind::CustomCall(call) = OpKind::of(op)?
            && call.target == APPROXIMATE_TOP_K
            && let Some(comparator) = functions.callee(op)?
        {
            let cursor = Cursor::before(op);
            let results = approximate(cursor, op, &call, functions.region_of(cursor, comparator)?);
            op.replace_with(&results.map_err(|error| op.blame(error))?);
        }
    }
    Ok(())
}

/// An exact answer is also an approximate one: a sort, of which the first elements are kept. The
/// operands are arrays and then a fill value for each.
fn approximate(cursor: Cursor, op: Op, call: &CustomCall, comparator: Block) -> Result<Vec<Value>> {
    let mismatch =
        || invalid!("the operands, results and attributes of @{APPROXIMATE_TOP_K} do not agree");
    let axis = call.backend_config.and_then(|config| config.get("reduction_dim")?.as_i64());
    let axis = axis.and_then(|axis| usize::try_from(axis).ok()).ok_or_else(mismatch)?;
    let inputs = op.operands().into_iter().take(op.result_count()).collect_vec();
    let input = inputs.first().and_then(|input| input.ty().shape()).ok_or_else(mismatch)?;
    let kept = op.result(0).ty().dims().and_then(|dims| dims.get(axis).copied());
    let size = input.dims().get(axis).ok_or_else(mismatch)?;
    let kept = kept.filter(|kept| (0..=*size).contains(kept)).ok_or_else(mismatch)?;

    // Only in the total order can `simplify` select instead of sorting, and it is as good as any.
    for comparison in comparator.ops() {
        if let OpKind::Elementwise(Elementwise::Compare { direction, .. }) = OpKind::of(comparison)?
            && comparison.operand(0).ty().element().is_some_and(ElementType::is_float)
            && matches!(direction, Direction::Gt | Direction::Lt)
        {
            let kind = OpKind::Elementwise(Elementwise::Compare { direction, total_order: true });
            comparison.replace_with(
                &Cursor::before(comparison).op(kind, &comparison.operands(), &[])?.results(),
            );
        }
    }
    let sorted = cursor.op(OpKind::Sort { axis, is_stable: true }, &inputs, &[comparator])?;
    if sorted.result_types().iter().any(|ty| ty.shape().is_none()) {
        return Err(mismatch());
    }
    let results =
        values(cursor.wrap_all(&sorted.results()).iter().map(|all| all.narrow(axis, 0, kept)));
    (types_of(&results) == op.result_types()).then_some(results).ok_or_else(mismatch)
}

/// `mhlo.topk` and `TopK`, whose results say what k is.
pub fn exact(cursor: Cursor, op: Op) -> Result<Vec<Value>> {
    let dims = op.results().first().and_then(|values| values.ty().dims());
    let k = dims.and_then(|dims| dims.last().copied());
    let k = k.ok_or_else(|| invalid!("a top-k must give arrays of values and of indices"))?;
    let largest = op.attribute(MHLO_ATTRIBUTES).and_then(|all| all.get("largest")?.as_bool());
    if largest == Some(false) {
        return Err(unsupported!("a top-k of the smallest elements is not supported"));
    }
    Ok(cursor.op(OpKind::TopK { k }, &op.operands(), &[])?.results())
}
