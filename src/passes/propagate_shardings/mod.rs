//! Gives every array a sharding, from those that the program states.
//!
//! Shardings pass along the factors of each op, in both directions, until nothing changes. As in
//! Shardy, that is done for one priority after another, and first through the ops that keep shapes.

mod graph;
mod unreduced;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use self::graph::{Edge, Graph, Stage};
use super::analysis::factors::{self, Kind, Rule, dims};
use super::analysis::shardings::{self, ANNOTATION, INSPECTED, annotation, rank};
use super::analysis::storage::host_ops;
use super::simplify;
use crate::frontend::sharding::Annotation;
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Cursor, Entry, Mapping, Op, Opcode, Value};
use crate::types::{Result, Sharding, invalid};

/// The most ops of an expression of constants that each user gets for itself.
const LARGEST_SPLIT: usize = 32;

pub fn run(module: Op) -> Result<()> {
    if !shardings::is_sharded(module) {
        return Ok(());
    }
    let entry = Entry::of(module)?;
    simplify::without_sharing(module)?;
    split_constants(&host_ops(entry.function))?;
    let ops = host_ops(entry.function);
    let mut builder = Builder::default();
    let sides = builder.add_entry(entry, &ops)?;
    let Builder { mut graph, nodes, .. } = builder;
    graph.propagate();

    let mut found: FxHashMap<_, _> =
        nodes.iter().map(|(&it, &node)| (it, graph.sharding(node).clone())).collect();
    let axes = shardings::mesh_axes(module)?;
    let sides =
        sides.map(|side| side.into_iter().map(|node| graph.for_caller(node, &axes)).collect_vec());
    found.extend(izip!(entry.body.arguments(), sides[0].clone()));
    unreduced::spread(&ops, &mut found, &sides[1])?;
    shardings::set_of_entry(entry, &sides);
    let mut inspected = Vec::new();
    for op in ops {
        for result in op.results() {
            inspected
                .extend(annotation(result)?.and_then(|it| Some((it.inspector?, &found[&result]))));
        }
        shardings::set_of_results(
            op,
            &op.results().iter().map(|it| found[it].clone()).collect_vec(),
        );
    }
    if !inspected.is_empty() {
        module.set_attribute(INSPECTED, shardings::write(module.context(), &inspected));
    }
    Ok(())
}

/// Gives each user of a constant, or of something as cheap, its own copy. Two arrays need not be
/// sharded alike just because they meet the same zeros.
fn split_constants(ops: &[Op]) -> Result<()> {
    use OpKind::*;
    let mut sizes = FxHashMap::<Op, usize>::default();
    for &op in ops.iter().filter(|op| op.result_count() == 1) {
        let size =
            |it: Value| if rank(it) == 0 { Some(0) } else { sizes.get(&it.producer()?).copied() };
        let is_cheap = matches!(
            OpKind::of(op)?,
            Constant(_)
                | Iota { .. }
                | BroadcastInDim { .. }
                | Elementwise(_)
                | Reshape
                | Slice(_)
                | Transpose { .. }
        );
        let size = op.operands().into_iter().map(size).sum::<Option<usize>>().map(|it| it + 1);
        sizes.extend(
            size.filter(|&size| is_cheap && size <= LARGEST_SPLIT && rank(op.result(0)) > 0)
                .map(|size| (op, size)),
        );
    }
    for &op in ops.iter().rev().filter(|op| sizes.contains_key(op)) {
        for user in op.result(0).uses().into_iter().skip(1) {
            user.op.set_operand(
                user.position,
                Cursor::before(op).copy(op, &mut Mapping::default()).result(0),
            );
        }
    }
    Ok(())
}

#[derive(Default)]
struct Builder {
    graph: Graph,
    nodes: FxHashMap<Value, usize>,
    /// The first member of each group.
    groups: FxHashMap<i64, Value>,
}

impl Builder {
    /// Gives the nodes of the arguments and of the results.
    fn add_entry(&mut self, entry: Entry, ops: &[Op]) -> Result<[Vec<usize>; 2]> {
        let stated = |side: &str, position: usize, value: Value| {
            let all = entry.function.attribute(side).and_then(Attr::as_array).unwrap_or_default();
            let own = all.get(position).and_then(|it| it.get(ANNOTATION)).map(shardings::read);
            checked(own.transpose()?, value)
        };
        for (position, argument) in entry.body.arguments().into_iter().enumerate() {
            let whole = || Annotation::closed(Sharding::replicated(rank(argument)));
            let needed = entry.host_inputs().contains(&position).then(whole);
            self.define(argument, needed.or(stated("arg_attrs", position, argument)?))?;
        }
        for &op in ops {
            self.add_op(op).map_err(|error| op.blame(error))?;
        }
        let mut results = Vec::new();
        for (position, value) in entry.body.yielded().into_iter().enumerate() {
            let node = self.graph.add_node(dims(value), stated("res_attrs", position, value)?);
            self.graph.add_edge(Edge::identity(
                &dims(value),
                vec![self.nodes[&value]],
                node,
                Stage::Results,
            ));
            results.push(node);
        }
        for &op in ops {
            self.connect(op).map_err(|error| op.blame(error))?;
        }
        Ok([entry.body.arguments().iter().map(|it| self.nodes[it]).collect(), results])
    }

    /// A value that is not annotated takes what its users say, if they agree and leave nothing open.
    fn define(&mut self, value: Value, own: Option<Annotation>) -> Result<()> {
        let users = value.uses().into_iter().filter(|it| it.op.is(Opcode::Shard));
        let said: Vec<_> = users.map(|it| annotation(it.op.result(0))).try_collect()?;
        let said =
            said.into_iter().flatten().all_equal_value().ok().filter(|it| it.open.is_empty());
        // An op gives terms only if they are wanted, and its caller gives an argument whole.
        let said = said.map(|it| Annotation {
            sharding: Sharding { dims: it.sharding.dims, ..Sharding::default() },
            ..it
        });
        self.nodes.insert(value, self.graph.add_node(dims(value), checked(own.or(said), value)?));
        Ok(())
    }

    fn add_op(&mut self, op: Op) -> Result<()> {
        for result in op.results() {
            self.define(result, annotation(result)?)?;
        }
        for region in op.regions().into_iter().filter(|_| op.is(Opcode::While)) {
            izip!(region.arguments(), op.results())
                .for_each(|(own, result)| _ = self.nodes.insert(own, self.nodes[&result]));
        }
        Ok(())
    }

    fn connect(&mut self, op: Op) -> Result<()> {
        let (kind, nodes) = (OpKind::of(op)?, &self.nodes);
        let edge = |rule: Rule, stage| {
            let operands = rule.operands.iter().map(|&(at, _)| nodes[&op.operand(at)]).collect();
            let results = rule.results.iter().map(|&(at, _)| nodes[&op.result(at)]).collect();
            Edge { rule, operands, results, stage, barrier: (false, false) }
        };
        let edges = match &kind {
            OpKind::While | OpKind::Case => {
                let edge = |result: Value| {
                    let sources =
                        sources(op, result.position()).iter().map(|it| nodes[it]).collect();
                    Edge::identity(&dims(result), sources, nodes[&result], Stage::SameShapes)
                };
                op.results().into_iter().map(edge).collect()
            }
            OpKind::ToLocal(manual) => vec![edge(
                Rule::manual(&dims(op.result(0)), &manual.parts, true),
                Stage::SameShapes,
            )],
            OpKind::ToGlobal(manual) => vec![edge(
                Rule::manual(&dims(op.operand(0)), &manual.parts, false),
                Stage::SameShapes,
            )],
            OpKind::Shard(text) => {
                let (value, Annotation { group, barrier, .. }) =
                    (op.result(0), shardings::read(*text)?);
                let same = |other: Value| {
                    Edge::identity(
                        &dims(value),
                        vec![nodes[&other]],
                        nodes[&value],
                        Stage::SameShapes,
                    )
                };
                let first = group.map(|group| *self.groups.entry(group).or_insert(value));
                if first.is_some_and(|first| dims(first) != dims(value)) {
                    return Err(invalid!("the arrays of a sharding group must have one shape"));
                }
                let own = Edge { barrier: barrier.unwrap_or_default(), ..same(op.operand(0)) };
                [own].into_iter().chain(first.map(same)).collect()
            }
            _ => factors::rules(op, &kind)?
                .into_iter()
                .map(|rule| (stage(&kind, &rule), rule))
                .map(|(stage, rule)| edge(rule, stage))
                .collect_vec(),
        };
        edges.into_iter().for_each(|edge| self.graph.add_edge(edge));
        Ok(())
    }
}

fn checked(annotation: Option<Annotation>, value: Value) -> Result<Option<Annotation>> {
    match annotation {
        Some(it) if it.sharding.dims.len() != rank(value) => {
            Err(invalid!("the sharding {} does not fit {}", it.sharding, value.ty()))
        }
        _ => Ok(annotation),
    }
}

/// The values that a result of a loop or a branch can be.
fn sources(op: Op, position: usize) -> Vec<Value> {
    match op.is(Opcode::While) {
        true => vec![op.operand(position), op.region(1).yielded()[position]],
        false => op.regions().into_iter().map(|branch| branch.yielded()[position]).collect(),
    }
}

fn stage(kind: &OpKind, rule: &Rule) -> Stage {
    match kind {
        OpKind::BroadcastInDim { .. } => Stage::Broadcasts,
        OpKind::Reshape | OpKind::DynamicSlice { .. } | OpKind::DynamicUpdateSlice => {
            Stage::SameShapes
        }
        OpKind::DotGeneral(_) | OpKind::Convolution(_) | OpKind::Gather(_) | OpKind::Scatter(_) => {
            Stage::OtherShapes
        }
        _ if rule.factors.iter().all(|it| it.kind == Kind::Free) => Stage::SameShapes,
        _ => Stage::OtherShapes,
    }
}
