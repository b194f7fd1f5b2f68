//! Makes of a sharded program the one that each device runs: its types become those of shards.
//!
//! Most ops need no more than that. Reshards become collectives, and an op that reads beyond its
//! shard first fetches a halo. Where shards are padded, the padding is masked before any sum.

mod device;
mod halo;
mod indexing;
mod reshard;
mod sums;
mod windows;

use itertools::{Itertools, izip};

use self::device::{Device, Shard};
use self::halo::Halos;
use super::analysis::factors::{self, is_shifted_update};
use super::analysis::shardings::{self, WHOLE_SIGNATURE};
use super::analysis::storage::{bytes, host_ops};
use super::rewrite::array::{Array, values};
use super::rewrite::edit::types_of;
use super::simplify::remove_dead_code;
use crate::ir::grid::Grid;
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Cursor, Entry, Op, Opcode, Type, Value};
use crate::types::{Result, Shape, Sharding};

pub fn run(module: Op) -> Result<()> {
    let entry = Entry::of(module)?;
    if !shardings::is_sharded(module) || module.attribute(WHOLE_SIGNATURE).is_some() {
        return Ok(());
    }
    let (ops, grid) = (host_ops(entry.function), Grid::of(module)?);
    let shardings = shardings::all(entry, &ops)?;
    let layout = |value: Value| {
        Some(Layout { whole: value.ty().shape()?, sharding: shardings[&value].clone() })
    };
    let site = |op: Op| -> Result<_> {
        let [operands, results] =
            [op.operands(), op.results()].map(|it| it.into_iter().map(layout).collect_vec());
        let starts =
            (0..op.operand_count().saturating_sub(2)).filter(|_| op.is(Opcode::DynamicUpdateSlice));
        let known_starts = starts.map(|dim| is_shifted_update(op, dim)).collect();
        Ok(Site { op, kind: OpKind::of(op)?, grid, operands, results, known_starts })
    };
    let sites: Vec<_> = ops.into_iter().map(site).try_collect()?;
    for (value, sharding) in &shardings {
        if let Some(whole) = value.ty().shape() {
            value.set_type(Type::tensor(value.context(), &sharding.shard_shape(&whole)));
        }
    }
    let mut halos = Halos::default();
    for site in sites {
        shardings::set_of_results(site.op, &[]);
        if let Some(results) = site.localize(&mut halos) {
            site.op.replace_with(&values(results));
        }
    }
    remove_dead_code(entry.body)?;
    retype(entry);
    loosen_aliases(entry);
    Ok(())
}

/// An array as the program has it, and how it lies on the devices.
#[derive(Clone)]
struct Layout {
    whole: Shape,
    sharding: Sharding,
}

/// An op, and what its operands and results were before their types changed. A token is nothing.
struct Site {
    op: Op,
    kind: OpKind,
    grid: Grid,
    operands: Vec<Option<Layout>>,
    results: Vec<Option<Layout>>,
    /// For each dimension of an update that is cut too.
    known_starts: Vec<Option<i64>>,
}

impl Site {
    fn device(&self) -> Device {
        Device { cursor: Cursor::before(self.op), grid: self.grid }
    }

    fn operand(&self, position: usize) -> Shard<'_> {
        let (device, layout) =
            (self.device(), self.operands[position].as_ref().expect("it is an array"));
        Shard { device, array: device.cursor.wrap(self.op.operand(position)), layout }
    }

    fn result(&self) -> Shard<'_> {
        let (device, layout) = (self.device(), self.results[0].as_ref().expect("it is an array"));
        Shard { device, array: device.cursor.wrap(self.op.result(0)), layout }
    }

    /// The results of an op of this `kind` that has the regions and the types of the site's.
    fn rebuilt(&self, kind: OpKind, operands: &[Array]) -> Vec<Array> {
        let (cursor, operands) = (self.device().cursor, values(operands.iter().copied()));
        cursor.wrap_all(
            &cursor
                .op_typed(kind, &operands, &self.op.result_types(), &self.op.regions())
                .results(),
        )
    }

    fn arrays(&self) -> Vec<Array> {
        self.device().cursor.wrap_all(&self.op.operands())
    }

    /// What takes the place of the op, unless it works on shards as it is.
    fn localize(&self, halos: &mut Halos) -> Option<Vec<Array>> {
        use OpKind::*;
        let (op, cursor) = (self.op, self.device().cursor);
        let mut layouts = self.operands.iter().chain(&self.results).flatten();
        let is_cut = layouts.any(|it| it.sharding.axes().next().is_some());
        Some(match &self.kind {
            Shard(_) | ToLocal(_) | ToGlobal(_) => self.arrays(),
            Reshard => vec![reshard::reshard(self.operand(0), self.result())],
            _ if !is_cut => return None,
            Constant(_) => {
                let value = op.attribute("value")?;
                let bytes = value.as_dense()?.bytes.into_owned();
                vec![cursor.wrap(cursor.constant(&op.result(0).shape(), &bytes))]
            }
            &Iota { axis } if self.result().is_cut(axis) => {
                let (result, own) = (self.result(), op.result(0).shape());
                vec![result.positions(axis).convert(own.element()).broadcast(own.dims(), &[axis])]
            }
            Reduce { axes } => sums::reduce(self, axes),
            DotGeneral(dot) => sums::product(self, dot),
            Slice(_) | Pad(_) | ReduceWindow(_) => windows::sliding(self, halos),
            Convolution(convolution) => windows::convolution(self, convolution.clone(), halos),
            &Concatenate { axis } if self.result().is_cut(axis) => {
                vec![windows::concatenate(self, axis, halos)]
            }
            Reverse { axes } => vec![windows::reverse(self, axes, halos)],
            DynamicSlice { .. } => vec![indexing::dynamic_slice(self)],
            DynamicUpdateSlice => vec![indexing::dynamic_update(self, halos)],
            Gather(gather) => vec![indexing::gather(self, gather.clone())],
            Scatter(scatter) => indexing::scatter(self, &scatter.indexing),
            CustomCall(call) => {
                resign(op, factors::batch_rank(op, &call.target)?);
                return None;
            }
            _ => return None,
        })
    }
}

/// Gives the signature of a call, whose arrays start with `rank` dimensions of a batch, its size now.
fn resign(call: Op, rank: usize) {
    let signature =
        call.attribute(Entry::SIGNATURE).and_then(Attr::as_type).and_then(Type::signature);
    let Some((operands, results)) = signature else { return };
    let batch = &call.operand(0).shape().dims()[..rank].to_vec();
    let local = |leaf: Type| {
        leaf.scalar().tensor_of(&[batch, &leaf.dims().unwrap_or_default()[rank..]].concat(), None)
    };
    let [operands, results] = [operands, results].map(|trees| {
        trees
            .into_iter()
            .map(|tree| tree.with_leaves(&mut tree.leaves().into_iter().map(local)))
            .collect_vec()
    });
    call.set_attribute(
        Entry::SIGNATURE,
        Attr::of_type(Type::function(call.context(), &operands, &results)),
    );
}

fn retype(entry: Entry) {
    let (whole, function, context) = (entry.signature(), entry.function, entry.function.context());
    let flat = [entry.body.arguments(), entry.body.yielded()].map(|values| types_of(&values));
    let (parameters, results) = whole.signature().unwrap_or_default();
    let nested = izip!([parameters, results], flat.clone()).map(|(trees, leaves)| {
        let leaves = &mut leaves.into_iter();
        trees.into_iter().map(|tree| tree.with_leaves(leaves)).collect_vec()
    });
    let nested = nested.collect_vec();
    entry.module().set_attribute(WHOLE_SIGNATURE, Attr::of_type(whole));
    function.set_attribute(
        Entry::SIGNATURE,
        Attr::of_type(Type::function(context, &nested[0], &nested[1])),
    );
    function
        .set_attribute("function_type", Attr::of_type(Type::function(context, &flat[0], &flat[1])));
}

/// An argument whose result has come to lie in another way is still offered to any other.
fn loosen_aliases(entry: Entry) {
    let (context, results) = (entry.function.context(), entry.body.yielded());
    let loosened = |(stated, argument): (Attr, Value)| {
        let heir =
            stated.get(Entry::ALIASED_RESULT).and_then(|it| results.get(it.as_i64()? as usize));
        if heir.is_none_or(|&heir| bytes(heir) == bytes(argument))
            || stated.get(Entry::MUST_ALIAS).is_some()
        {
            return stated;
        }
        let mut entries = stated.as_dictionary().unwrap_or_default();
        entries.retain(|(name, _)| ![Entry::ALIASED_RESULT, Entry::DONOR].contains(&name.as_str()));
        entries.push((Entry::DONOR.into(), Attr::bool(context, true)));
        Attr::dictionary(context, &entries)
    };
    let all =
        izip!(entry.argument_attributes(), entry.body.arguments()).map(loosened).collect_vec();
    entry.function.set_attribute("arg_attrs", Attr::array(context, &all));
}
