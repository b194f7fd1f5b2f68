//! Turns a chain into a `loom.fusion`, in which a `loom.pack` marks each row that is kept.

use itertools::{Itertools, izip};
use rustc_hash::FxHashSet;

use super::chains::Chain;
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::schedule::gpu::{Scheduler, Site};
use crate::codegen::schedule::target::Settings;
use crate::ir::ops::{Fusion, OpKind, other_axes};
use crate::ir::{Block, Cursor, Mapping, Op, Value};
use crate::passes::analysis::wide::{Region, Summed, follow, is_product};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{inverse, pick, producer, types_of};
use crate::types::Result;

pub struct Built {
    /// Each result of the chain, and the value that can stand for it.
    pub results: Vec<(Value, Value)>,
    /// Whether the fusion's element graph is a chain indeed, and one that the target has room for.
    pub is_chain: bool,
}

pub fn fusion(
    outside: Cursor,
    chain: &Chain,
    region: &Region,
    settings: &Settings,
) -> Result<Built> {
    let outside = outside.located(chain.sinks[chain.sinks.len() - 1].location());
    let (body, kept) = (Block::new(&[], outside.location()), kept(chain, region));
    let inside = Cursor::at_end(body, outside.location());
    let (mut operands, mut mapping) = (Vec::new(), Mapping::default());
    for &op in &chain.members {
        for operand in op.operands() {
            mapping.entry(operand).or_insert_with(|| {
                operands.push(operand);
                body.add_argument(operand.ty(), outside.location())
            });
        }
        let (value, copy) = (op.result(0), inside.copy(op, &mut mapping).result(0));
        let summed = chain.sinks.iter().find_map(|sink| region.sinks[sink].get(&value));
        if let Some(axes) = summed.filter(|_| kept.contains(&value)) {
            mapping.insert(value, keep(inside, inside.wrap(copy), axes).value);
        }
    }
    let orders = chain.results.iter().map(|&it| rows_first(it, chain, region)).collect_vec();
    let yielded =
        izip!(&chain.results, &orders).map(|(it, order)| inside.transpose(mapping[it], order));
    let yielded = yielded.collect_vec();
    inside.op_typed(OpKind::Yield, &yielded, &[], &[]);

    let kind =
        OpKind::Fusion(Fusion { updates: vec![None; yielded.len()], overwrites: Vec::new() });
    let fusion = outside.op_typed(kind, &operands, &types_of(&yielded), &[body]);
    let results =
        izip!(fusion.results(), orders).map(|(it, order)| outside.transpose(it, &inverse(&order)));
    let results = chain.results.iter().copied().zip(results).collect();
    let (graph, computation) = Computation::read(fusion)?;
    let is_chain = computation.nest().is_some_and(|nest| graph.chain_vars(nest).is_some());
    let has_room = |gpu| {
        Scheduler::new(graph, (gpu, settings), Site::default()).candidates(&computation).is_ok()
    };
    Ok(Built { results, is_chain: is_chain && settings.gpu.is_none_or(has_room) })
}

/// The order of the axes of `result` in which the loops over the chain's rows come first, and as they
/// do in its first result.
fn rows_first(result: Value, chain: &Chain, region: &Region) -> Vec<usize> {
    let (Some(own), Some(first)) = (origins(result, region), origins(chain.results[0], region))
    else {
        return (0..result.shape().rank()).collect();
    };
    let meet = |a: &Summed, b: &Summed| {
        a.iter().any(|(value, axes)| {
            b.get(value).is_some_and(|others| axes.iter().any(|it| others.contains(it)))
        })
    };
    let place = |&axis: &usize| {
        let found = first.iter().position(|other| meet(&own[axis], other));
        found.unwrap_or(usize::MAX)
    };
    let order = (0..own.len()).sorted_by_key(place).collect_vec();
    if chain.results.len() > 1 { order } else { (0..own.len()).collect() }
}

/// For each axis of the result of a sink, the axes of the wide values that it runs along.
fn origins(result: Value, region: &Region) -> Option<Vec<Summed>> {
    let (kind, sink) = producer(result).filter(|it| region.sinks.contains_key(&it.1))?;
    let (side, wide) = sink.operands().into_iter().find_position(|it| region.wide.contains(it))?;
    let (rank, own) =
        (wide.shape().rank(), |axes: Vec<usize>| axes.into_iter().map(Some).collect_vec());
    let axes = match kind {
        OpKind::Reduce { axes } => own(other_axes(rank, &[&axes])),
        OpKind::DotGeneral(mut dot) => {
            let [batch, summed] = dot.axes_mut(side).map(|it| it.clone());
            let free = other_axes(rank, &[&batch, &summed]);
            let others = vec![None; result.shape().rank() - batch.len() - free.len()];
            let mut sides = [own(free), others];
            sides.rotate_left(side);
            [own(batch), sides.concat()].concat()
        }
        _ => return None,
    };
    let origin = |axis: Option<usize>| follow(vec![(wide, Vec::from_iter(axis))], &region.wide);
    axes.into_iter().map(origin).collect()
}

/// The wide values whose rows are kept: those that several ops or a product read, and those that a
/// product has just given if a fold or another wide value comes next.
fn kept(chain: &Chain, region: &Region) -> FxHashSet<Value> {
    let is_wide = |value: &Value| region.wide.contains(value);
    let (mut kept, mut fresh) = (FxHashSet::default(), FxHashSet::default());
    for &op in chain.members.iter().filter(|op| is_wide(&op.result(0))) {
        let value = op.result(0);
        let is_fresh = is_product(op) || op.operands().iter().any(|it| fresh.contains(it));
        let is_kept = match readers(value, chain)[..] {
            _ if is_move(op) => false,
            [reader] if is_product(reader) => true,
            [reader] => {
                let joins = reader.operands().into_iter().filter(is_wide).unique().count() > 1;
                is_fresh && (joins || chain.sinks.contains(&reader))
            }
            _ => true,
        };
        if is_kept {
            kept.insert(value);
        } else if is_fresh {
            fresh.insert(value);
        }
    }
    kept
}

fn is_move(op: Op) -> bool {
    matches!(OpKind::of(op), Ok(OpKind::Transpose { .. } | OpKind::Reshape))
}

/// The members that compute on `value`, be it after moves.
fn readers(value: Value, chain: &Chain) -> Vec<Op> {
    let users = value.uses().into_iter().map(|it| it.op).filter(|op| chain.members.contains(op));
    let through = |op: Op| if is_move(op) { readers(op.result(0), chain) } else { vec![op] };
    users.flat_map(through).unique().collect()
}

/// `array`, through a kept row along `axes`.
fn keep(cursor: Cursor, array: Array, axes: &[usize]) -> Array {
    let (dims, others) = (array.dims(), other_axes(array.dims().len(), &[axes]));
    let order = [&others[..], axes].concat();
    let rows = [pick(&dims, &others), vec![pick(&dims, axes).iter().product()]].concat();
    let rows = cursor.apply(OpKind::Pack, &[array.transpose(&order).reshape(&rows).value]);
    cursor.wrap(rows).reshape(&pick(&dims, &order)).transpose(&inverse(&order))
}
