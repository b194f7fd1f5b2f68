//! Turns a group into a `loom.fusion`.

use itertools::{Itertools, izip};

use super::cost::Class;
use super::group::{Group, Way};
use crate::codegen::graph::scalarize::Scalarizer;
use crate::codegen::graph::{Expr, Memory};
use crate::ir::ops::{Fusion, OpKind};
use crate::ir::{Block, Cursor, Mapping, Op, Opcode, Value};
use crate::types::Result;

/// Puts the group's fusion in the place of its root. The members stay, unused unless others read them.
pub fn fusion(group: &Group) -> Result<()> {
    let root = group.root();
    let outside = Cursor::after(root);
    let is_view = |(op, _): &(Op, Way)| op.is(Opcode::Reshape) || op.is(Opcode::Pack);
    if group.members.iter().all(is_view) {
        let (source, result) =
            (group.members[group.members.len() - 1].0.operand(0), root.result(0));
        result.replace_uses_with(outside.reshape(source, result.shape().dims()));
        return Ok(());
    }

    let body = Block::new(&[], root.location());
    let inside = Cursor::at_end(body, root.location());
    let mut operands = Vec::new();
    let mut import = |value: Value| {
        operands.push(value);
        body.add_argument(value.ty(), root.location())
    };
    // An array that is updated in place has an argument of its own, even if it is also read.
    let in_place = group.class == Class::InPlace;
    let updated = root.operands().into_iter().take(if in_place { root.result_count() } else { 0 });
    let updated = updated.map(&mut import).collect_vec();
    let mut mapping = Mapping::default();
    for &(op, way) in group.members.iter().rev() {
        let mut inputs = op.operands();
        let kept = if op == root { &updated[..] } else { &[] };
        inputs[..kept.len()].copy_from_slice(kept);
        for input in &mut inputs[kept.len()..] {
            *input = *mapping.entry(*input).or_insert_with(|| import(*input));
        }
        let mut results = if op.is(Opcode::Pack) {
            inputs
        } else {
            let copy = inside.copy(op, &mut Mapping::default());
            copy.set_operands(&inputs);
            copy.results()
        };
        if way == Way::ByRows {
            results = inside.op(OpKind::Pack, &results, &[])?.results();
        }
        mapping.extend(izip!(op.results(), results));
    }
    inside.op_typed(
        OpKind::Yield,
        &group.results.iter().map(|result| mapping[result]).collect_vec(),
        &[],
        &[],
    );

    let updates = (0..group.results.len()).map(|result| in_place.then_some(result)).collect();
    let overwrites =
        if group.class == Class::Whole { Vec::new() } else { overwrites(body, in_place)? };
    let types = group.results.iter().map(|result| result.ty()).collect_vec();
    let fusion = outside.op_typed(
        OpKind::Fusion(Fusion { updates, overwrites }),
        &operands,
        &types,
        &[body],
    );
    for (old, new) in izip!(&group.results, fusion.results()) {
        old.replace_uses_with(new);
    }
    Ok(())
}

/// The (operand, result) pairs in which the operand is read only where the result is being written.
fn overwrites(body: Block, in_place: bool) -> Result<Vec<(usize, usize)>> {
    let mut scalarizer = Scalarizer::new(body);
    let nest = scalarizer.nest(in_place)?;
    let graph = &scalarizer.graph;
    let loads =
        graph.reachable(&nest.roots).into_iter().filter_map(|node| match graph.expr(node) {
            Expr::Load(access) => Some((access.memory, &access.offset)),
            _ => None,
        });
    let loads = loads.into_group_map();

    let mut pairs = Vec::new();
    for (result, (&root, value)) in izip!(&nest.roots, body.yielded()).enumerate() {
        let Expr::Store(store, _) = graph.expr(root) else { continue };
        for (operand, argument) in body.arguments().into_iter().enumerate() {
            let (from, to) = (argument.shape(), value.shape());
            let offsets = loads.get(&Memory::Buffer(operand)).map_or(&[][..], Vec::as_slice);
            let is_in_step = offsets.iter().all(|&offset| *offset == store.offset)
                && store.offset.vars().len() == nest.vars.len();
            if is_in_step && from.count() == to.count() && from.bytes() == to.bytes() {
                pairs.push((operand, result));
            }
        }
    }
    Ok(pairs)
}
