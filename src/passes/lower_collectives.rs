//! Splits each collective into a movement of data, which the runtime makes, and plain ops.
//!
//! The runtime stacks what the members of a group contribute along a new first axis. Compiled code
//! then rearranges the stack, or folds it in the group's order, so all members get the same bits.
//! A large all-reduce is a reduce-scatter and an all-gather, which need memory for one operand.

use itertools::Itertools;

use super::analysis::fingerprint::{DIGEST, Fingerprint};
use super::analysis::storage::host_ops;
use super::expand::{Effect, apply, builtin, expand_block};
use super::rewrite::stacks::{merge, split};
use crate::artifact::CONCLUSION;
use crate::codegen::graph::{Combiner, SHORTEST_REORDERED_FOLD};
use crate::ir::grid::{Grid, Grouping};
use crate::ir::ops::{Channel, Direction, Elementwise, Groups, OpKind, Transfer};
use crate::ir::{Attr, Cursor, Entry, Op, Type, Value};
use crate::types::{ElementType, Result, Shape, invalid};

/// Up to this size of the stack of all operands, an all-reduce saves a round by gathering them.
const LARGEST_STACK_BYTES: usize = 32 << 10;

pub fn run(module: Op) -> Result<()> {
    let entry = Entry::of(module)?;
    let mut ops = Vec::new();
    for op in host_ops(entry.function) {
        ops.extend(Some((op, OpKind::of(op)?)).filter(|(_, kind)| kind.involves_others()));
    }
    if ops.is_empty() {
        return Ok(());
    }
    let digest = Fingerprint::of(entry.function).digest();
    module.set_attribute(DIGEST, Attr::i64(module.context(), digest as i64));
    for (op, kind) in ops {
        op.replace_with(&lower(Cursor::before(op), op, &kind).map_err(|error| op.blame(error))?);
    }
    // A region that is not elementwise has become loops.
    expand_block(entry.body)
}

fn lower(cursor: Cursor, op: Op, kind: &OpKind) -> Result<Vec<Value>> {
    let collective =
        |groups: &Groups, with_channel| Collective::of(cursor, op, groups, with_channel);
    let everywhere = |groups| collective(groups, Grouping::CrossReplicaAndPartition)?.covering();
    let each = |expand: &dyn Fn(usize, Value) -> Result<Value>| {
        (0..op.result_count()).map(|index| expand(index, op.operand(index))).try_collect()
    };
    Ok(match *kind {
        OpKind::ReplicaId | OpKind::PartitionId => {
            builtin(cursor, kind.into(), &[], &op.result_types(), &[], Effect::None)
        }
        OpKind::AllGather { axis, ref groups } => {
            let group = everywhere(groups)?;
            each(&|index, x| group.expect(index, merge(cursor, group.uniform()?.gather(x), axis)))?
        }
        OpKind::AllReduce(ref groups) | OpKind::CrossReplicaSum(ref groups) => {
            let group = everywhere(groups)?;
            each(&|_, x| group.all_reduce(x))?
        }
        OpKind::ReduceScatter { axis, ref groups } => {
            let group = everywhere(groups)?;
            each(&|index, x| group.expect(index, group.fold(group.scatter(x, axis)?)))?
        }
        OpKind::AllToAll { split_axis, concat_axis, ref groups, .. } => {
            let group = collective(groups, Grouping::CrossPartition)?.covering()?;
            each(&|index, x| {
                group.expect(index, merge(cursor, group.scatter(x, split_axis)?, concat_axis))
            })?
        }
        OpKind::CollectiveBroadcast { ref groups, .. } => {
            let group = collective(groups, Grouping::CrossPartition)?;
            each(&|index, x| Ok(group.call("broadcast", &[x, group.root(index)], &[x.ty()])[0]))?
        }
        OpKind::CollectiveReduce { ref groups, .. } => {
            let group = collective(groups, Grouping::CrossPartition)?;
            each(&|index, x| Ok(group.only_at(group.root(index), group.all_reduce(x)?)))?
        }
        OpKind::CollectivePermute { ref pairs, channel } => {
            let pairs = Collective::of_pairs(cursor, op, pairs, channel, Grouping::CrossPartition)?;
            each(&|_, x| Ok(pairs.call("permute", &[x], &[x.ty()])[0]))?
        }
        OpKind::Send(Transfer { is_host_transfer: false, channel, ref pairs })
        | OpKind::Recv(Transfer { is_host_transfer: false, channel, ref pairs }) => {
            let is_send = matches!(kind, OpKind::Send(_));
            let pairs =
                Collective::of_pairs(cursor, op, pairs, Some(channel), Grouping::FlattenedIds)?;
            let target = if is_send { "send_to_process" } else { "recv_from_process" };
            Collective { name: "transfer".into(), ..pairs }.call(
                target,
                &op.operands(),
                &op.result_types(),
            )
        }
        _ => unreachable!("the op involves no others"),
    })
}

struct Collective {
    cursor: Cursor,
    op: Op,
    /// What its messages are tagged with, besides the channel.
    name: String,
    channel: i64,
    grid: Grid,
    /// The processes of each group, or each source and its target.
    groups: Vec<Vec<i64>>,
}

impl Collective {
    /// `with_channel` is how this kind of op groups processes when it has a channel.
    fn of(cursor: Cursor, op: Op, groups: &Groups, with_channel: Grouping) -> Result<Self> {
        let (grid, channel) = (Grid::of(op)?, groups.channel.map_or(0, |channel| channel.id));
        let grouping = match (channel > 0, groups.use_global_device_ids) {
            (false, _) => Grouping::CrossReplica,
            (true, false) => with_channel,
            (true, true) => Grouping::FlattenedIds,
        };
        let name = op.name().trim_start_matches("stablehlo.").into();
        Ok(Self { cursor, op, name, channel, grid, groups: grid.groups(grouping, &groups.ids)? })
    }

    fn of_pairs(
        cursor: Cursor,
        op: Op,
        pairs: &[[i64; 2]],
        channel: Option<Channel>,
        with_channel: Grouping,
    ) -> Result<Self> {
        let ids = pairs.iter().map(Vec::from).collect();
        let groups = Groups { ids, channel, use_global_device_ids: false };
        let collective = Self::of(cursor, op, &groups, with_channel)?;
        Ok(if pairs.is_empty() { Self { groups: vec![], ..collective } } else { collective })
    }

    /// Itself, if every process is in a group.
    fn covering(self) -> Result<Self> {
        let members = self.groups.iter().map(Vec::len).sum::<usize>();
        let processes = self.grid.replicas * self.grid.partitions;
        if members as i64 != processes {
            return Err(invalid!("the groups hold {members} of the grid's {processes} processes"));
        }
        Ok(self)
    }

    /// Itself, if all groups have one size.
    fn uniform(&self) -> Result<&Self> {
        if self.smallest() != self.largest() {
            return Err(invalid!("the groups of `{}` must all have the same size", self.name));
        }
        Ok(self)
    }

    fn smallest(&self) -> i64 {
        self.groups.iter().map(Vec::len).min().unwrap_or(1) as i64
    }

    fn largest(&self) -> i64 {
        self.groups.iter().map(Vec::len).max().unwrap_or(1) as i64
    }

    /// `value`, if it has the type of this result. Only now is the size of the grid known.
    fn expect(&self, result: usize, value: Value) -> Result<Value> {
        let (found, stated) = (value.shape(), self.op.result(result).shape());
        if found != stated {
            let size = self.largest();
            return Err(invalid!("groups of {size} give {found}, but the result is {stated}"));
        }
        Ok(value)
    }

    fn call(&self, target: &str, operands: &[Value], results: &[Type]) -> Vec<Value> {
        self.call_as(&self.name, target, operands, results)
    }

    fn call_as(
        &self,
        name: &str,
        target: &str,
        operands: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        let context = self.cursor.context();
        let groups = self.groups.iter().map(|group| Attr::i64s(context, group)).collect_vec();
        let attributes = [
            ("operation", Attr::string(context, name)),
            ("channel", Attr::i64(context, self.channel)),
            ("groups", Attr::array(context, &groups)),
        ];
        builtin(self.cursor, target, operands, results, &attributes, Effect::Ordered)
    }

    /// The stack of every member's `x`.
    fn gather(&self, x: Value) -> Value {
        let shape = x.shape();
        let stack = shape.with_dims([&[self.largest()], shape.dims()].concat());
        if self.largest() == 1 {
            return self.cursor.reshape(x, stack.dims());
        }
        self.call("all_gather", &[x], &[Type::tensor(self.cursor.context(), &stack)])[0]
    }

    /// The stack of this member's part of every member's `x`, which is cut along `axis`.
    fn scatter(&self, x: Value, axis: usize) -> Result<Value> {
        let (size, length) = (self.uniform()?.largest(), x.shape().dims()[axis]);
        if length % size != 0 {
            return Err(invalid!("a dimension of {length} cannot be split among {size}"));
        }
        let parts = split(self.cursor, x, axis, size);
        Ok(if size == 1 { parts } else { self.call("all_to_all", &[parts], &[parts.ty()])[0] })
    }

    fn all_reduce(&self, x: Value) -> Result<Value> {
        let (cursor, shape, size) = (self.cursor, x.shape(), self.largest());
        if self.uniform().is_err()
            || size == 1
            || shape.bytes().saturating_mul(size as usize) <= LARGEST_STACK_BYTES
        {
            return Ok(self.fold(self.gather(x)));
        }
        let (flat, length) =
            (cursor.wrap(x).reshape(&[shape.count()]), (shape.count() + size - 1) / size);
        let own =
            self.fold(self.scatter(flat.place(flat.scalar(0), &[0], &[length * size]).value, 0)?);
        let all = Type::tensor(cursor.context(), &own.shape().with_dims([size, length]));
        let all = cursor.wrap(self.call_as(CONCLUSION, "all_gather", &[own], &[all])[0]);
        Ok(all.reshape(&[size * length]).narrow(0, 0, shape.count()).reshape(shape.dims()).value)
    }

    /// The op of the region and its identity, if a long stack can be reduced like any array.
    fn monoid(&self, element: ElementType) -> Option<(Elementwise, Value)> {
        let Combiner::Monoid(ops) = Combiner::read(*self.op.regions().first()?).ok()? else {
            return None;
        };
        let bits = Combiner::Monoid(ops.clone()).identity_bits(&[element])?[0].to_le_bytes();
        Some((ops[0], self.cursor.constant(&Shape::scalar(element), &bits[..element.bytes()])))
    }

    /// Combines the members' parts of a stack from first to last.
    fn fold(&self, stack: Value) -> Value {
        let cursor = self.cursor;
        let combiner = self.op.regions().first().copied();
        let element = combiner.map_or(stack, |body| body.argument(0)).shape().element();
        let stack = cursor.convert(stack, element);
        if self.smallest() == self.largest()
            && self.largest() >= SHORTEST_REORDERED_FOLD
            && let Some((op, identity)) = self.monoid(element)
        {
            return cursor.reduce(stack, identity, &[0], op);
        }
        let own_size = (self.smallest() < self.largest()).then(|| self.position_and_size()[1]);
        (1..self.largest()).fold(row(cursor, stack, 0), |sum, position| {
            let part = row(cursor, stack, position);
            let next = match combiner {
                Some(body) => apply(cursor, body, &cursor.wrap_all(&[sum, part]))[0].value,
                None => cursor.add(sum, part),
            };
            let Some(size) = own_size else { return next };
            let is_member =
                cursor.compare(Direction::Lt, cursor.splat(&size.shape(), position), size);
            cursor.select(cursor.broadcast(is_member, sum.shape().dims(), &[]), next, sum)
        })
    }

    fn position_and_size(&self) -> Vec<Value> {
        let ty = Type::tensor(self.cursor.context(), &Shape::scalar(ElementType::I32));
        self.call("group_position", &[], &[ty, ty])
    }

    /// The position of the root for this operand: the first, unless an extra operand lists them.
    fn root(&self, index: usize) -> Value {
        match self.op.operands().get(self.op.result_count()) {
            Some(&roots) => row(self.cursor, roots, index as i64),
            None => self.cursor.splat(&Shape::scalar(ElementType::I32), 0),
        }
    }

    /// `x` at the member in position `root`, and zeros at all other processes.
    fn only_at(&self, root: Value, x: Value) -> Value {
        let (cursor, shape) = (self.cursor, x.shape());
        let is_root = cursor.compare(Direction::Eq, self.position_and_size()[0], root);
        cursor.select(cursor.broadcast(is_root, shape.dims(), &[]), x, cursor.splat(&shape, 0))
    }
}

/// `stack[position]`.
fn row(cursor: Cursor, stack: Value, position: i64) -> Value {
    cursor.reshape(cursor.slice_along(stack, 0, position, position + 1), &stack.shape().dims()[1..])
}
