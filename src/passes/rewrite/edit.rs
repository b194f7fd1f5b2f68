//! Small edits of ops and regions that several passes make.

use itertools::Itertools;

use super::array::{Array, values};
use crate::ir::ops::{CustomCall, Elementwise, Indexing, OpKind};
use crate::ir::{Attr, Block, Cursor, Entry, Mapping, Op, Type, Value};
use crate::types::ElementType;

pub fn types_of(values: &[Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty()).collect()
}

/// The arrays and tokens in `trees`, depth first.
pub fn leaf_types(trees: &[Type]) -> Vec<Type> {
    trees.iter().flat_map(|tree| tree.leaves()).collect()
}

/// Puts an op like `op` before it, with other operands and result types, and with its regions.
pub fn rebuild(op: Op, operands: &[Value], results: &[Type]) -> Op {
    let attributes = op.attributes();
    let attributes = attributes.iter().map(|(name, value)| (name.as_str(), *value)).collect_vec();
    Cursor::before(op).create(op.name(), operands, results, &attributes, &op.regions())
}

/// Removes the unused parameters of `entry` at `positions`.
pub fn erase_parameters(entry: Entry, positions: &[usize]) {
    let (Entry { function, body }, mut attributes) = (entry, entry.argument_attributes());
    for &position in positions.iter().sorted().dedup().collect_vec().into_iter().rev() {
        body.erase_argument(position);
        attributes.remove(position);
    }
    let (context, (_, results)) =
        (function.context(), entry.signature().signature().unwrap_or_default());
    let ty = Type::function(context, &types_of(&body.arguments()), &results);
    function.set_attribute("function_type", Attr::of_type(ty));
    function.set_attribute("arg_attrs", Attr::array(context, &attributes));
}

/// Erases `op` if nothing uses it, and likewise what only it has used, as far as those `may_go`.
pub fn erase_unused(op: Op, may_go: impl Fn(Op) -> bool) {
    let mut pending = vec![op];
    while let Some(op) = pending.pop() {
        if !op.is_erased() && op.is_unused() && may_go(op) {
            pending.extend(op.operands().into_iter().filter_map(Value::producer));
            op.erase();
        }
    }
}

/// The attribute in which a custom call that stands for an op of MHLO has that op's attributes.
pub const MHLO_ATTRIBUTES: &str = "mhlo.attributes";

/// Puts `call` before the custom call `op`, whose place it is to take.
pub fn rebuild_call(op: Op, call: CustomCall, operands: &[Value], results: &[Type]) -> Op {
    let kind = OpKind::CustomCall(Box::new(call));
    let new = Cursor::before(op).op_typed(kind, operands, results, &[]);
    if let Some(attributes) = op.attribute(MHLO_ATTRIBUTES) {
        new.set_attribute(MHLO_ATTRIBUTES, attributes);
    }
    new
}

/// Applies `body`, which holds only elementwise ops and constants of rank 0, to whole arrays.
pub fn apply_elementwise(cursor: Cursor, body: Block, arguments: &[Array]) -> Vec<Array> {
    let dims = arguments[0].dims();
    let mut whole: Mapping =
        body.arguments().into_iter().zip(values(arguments.iter().copied())).collect();
    let lookup = |whole: &Mapping, value| {
        cursor.wrap(whole.get(&value).copied().unwrap_or(value)).broadcast_to(&dims)
    };
    for op in body.ops().into_iter().filter(|op| op.result_count() > 0) {
        if op.operand_count() == 0 {
            cursor.copy(op, &mut whole);
            continue;
        }
        let operands = values(op.operands().into_iter().map(|value| lookup(&whole, value)));
        let copy = cursor.copy(op, &mut Mapping::default());
        copy.set_operands(&operands);
        copy.result(0).set_type(op.result(0).ty().scalar().tensor_of(&dims, None));
        whole.insert(op.result(0), copy.result(0));
    }
    body.yielded().into_iter().map(|value| lookup(&whole, value)).collect()
}

/// The elementwise op that gives `value`, and its operands.
pub fn elementwise_producer(value: Value) -> Option<(Elementwise, Vec<Value>)> {
    match producer(value)? {
        (OpKind::Elementwise(function), op) => Some((function, op.operands())),
        _ => None,
    }
}

/// The op that gives `value`, and what it is.
pub fn producer(value: Value) -> Option<(OpKind, Op)> {
    let op = value.producer()?;
    Some((OpKind::of(op).ok()?, op))
}

/// Integers of any type as `i64`. One that is too large for that stays too large for any array.
pub fn as_position(indices: Array) -> Array {
    match indices.element() {
        ElementType::U64 => indices.min(i64::MAX).convert(ElementType::I64),
        _ => indices.convert(ElementType::I64),
    }
}

/// The starts of a gather's or a scatter's windows: an `i64` array for each of `start_axes`.
pub fn window_starts(indices: Array, indexing: &Indexing) -> Vec<Array> {
    let (indices, axis) = (as_position(indices), indexing.index_vector_axis);
    match indices.dims().get(axis) {
        Some(&count) => (0..count).map(|component| indices.at(axis, component)).collect(),
        None => vec![indices],
    }
}

/// The size of a gather's or a scatter's windows along each axis of its operand.
pub fn window_sizes(operand: &[i64], slices: &[i64], indexing: &Indexing) -> Vec<i64> {
    let mut sizes = operand.iter().map(|&dim| dim.min(1)).collect_vec();
    let axes = indexing.operand_window_axes(operand.len());
    for (axis, &slice_axis) in axes.into_iter().zip(&indexing.window_axes) {
        sizes[axis] = slices[slice_axis];
    }
    sizes
}

/// The entries of `items` at `positions`.
pub fn pick<T: Copy>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| items[position]).collect()
}

/// The permutation that undoes `permutation`.
pub fn inverse(permutation: &[usize]) -> Vec<usize> {
    (0..permutation.len()).sorted_by_key(|&axis| permutation[axis]).collect()
}
