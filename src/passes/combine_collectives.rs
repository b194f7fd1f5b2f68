//! Makes one collective of small ones that do the same and do not depend on each other.
//!
//! Those with as many such collectives before them, on the longest path, cannot. Only a partitioned
//! program is changed, and not within a branch: all its devices then meet the same ops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::analysis::factors::reduction;
use super::analysis::shardings::is_sharded;
use super::analysis::storage::bytes;
use super::rewrite::array::{Array, values};
use super::rewrite::stacks::{merge, split};
use super::simplify::{has_effect, inputs};
use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Entry, Op, Opcode, Type};
use crate::types::{ElementType, Reduction, Result};

/// Beyond this size, copying an array into a bundle costs more than a round of messages.
const SMALL_BYTES: usize = 64 << 10;
const LARGEST_BUNDLE_BYTES: usize = 1 << 20;

pub fn run(module: Op) -> Result<()> {
    if is_sharded(module) { combine_within(Entry::of(module)?.body) } else { Ok(()) }
}

/// What the members of a bundle have in common: the op as it is along the first axis, and more.
type Key = (OpKind, ElementType, Option<Reduction>);

fn key(op: Op) -> Result<Option<Key>> {
    let kind = match OpKind::of(op)? {
        OpKind::AllGather { groups, .. } => OpKind::AllGather { axis: 0, groups },
        OpKind::ReduceScatter { groups, .. } => OpKind::ReduceScatter { axis: 0, groups },
        kind @ (OpKind::AllReduce(_) | OpKind::CollectivePermute { .. }) => kind,
        _ => return Ok(None),
    };
    let (&[operand], &[result]) = (&op.operands()[..], &op.results()[..]) else { return Ok(None) };
    let (element, size) = (result.shape().element(), bytes(operand).max(bytes(result)));
    let reduction = op.regions().first().map(|_| reduction(op));
    let fits = (1..=SMALL_BYTES).contains(&size)
        && operand.shape().element() == element
        && reduction != Some(None);
    Ok(fits.then_some((kind, element, reduction.flatten())))
}

fn combine_within(block: Block) -> Result<()> {
    let ops = block.ops();
    let numbers: FxHashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    let (mut needs, mut depths, mut last_effect) = (Vec::new(), Vec::<usize>::new(), None);
    let mut found = IndexMap::<(usize, Key), Vec<usize>>::new();
    for (number, &op) in ops.iter().enumerate() {
        if op.is(Opcode::While) {
            op.regions().into_iter().try_for_each(combine_within)?;
        }
        let sources = inputs(op).into_iter().filter_map(|it| numbers.get(&it.producer()?).copied());
        let own = sources
            .chain(has_effect(op).then(|| last_effect.replace(number)).flatten())
            .collect_vec();
        let (depth, key) = (own.iter().map(|&it| depths[it]).max().unwrap_or(0), key(op)?);
        depths.push(depth + usize::from(key.is_some()));
        key.into_iter().for_each(|key| found.entry((depth, key)).or_default().push(number));
        needs.push(own);
    }

    // Each op is a bundle of its own, unless it joins that of an earlier one.
    let mut bundles = (0..ops.len()).map(|number| vec![number]).collect_vec();
    for members in found.values() {
        let (mut first, mut size) = (members[0], 0);
        for &member in members {
            let own = bytes(ops[member].operand(0)).max(bytes(ops[member].result(0)));
            (first, size) =
                if size + own > LARGEST_BUNDLE_BYTES { (member, own) } else { (first, size + own) };
            if first != member {
                bundles[member].clear();
                bundles[first].push(member);
            }
        }
    }
    if bundles.iter().all(|it| it.len() == 1) {
        return Ok(());
    }
    let end = block.terminator().expect("a block has a terminator");
    for bundle in in_order(&bundles, &needs) {
        let members = bundle.iter().map(|&it| ops[it]).filter(|&it| it != end).collect_vec();
        match members[..] {
            [] => {}
            [op] => _ = Cursor::before(end).take(op),
            _ => bundle_up(Cursor::before(end).located(members[0].location()), &members)?,
        }
    }
    Ok(())
}

/// The bundles, each as near to the place of its first op as what all of them need allows.
fn in_order<'a>(bundles: &'a [Vec<usize>], needs: &[Vec<usize>]) -> Vec<&'a [usize]> {
    let (mut waiting, mut missing) = (vec![Vec::new(); bundles.len()], vec![0; bundles.len()]);
    for (first, bundle) in bundles.iter().enumerate() {
        for &need in bundle.iter().flat_map(|&it| &needs[it]) {
            waiting[need].push(first);
            missing[first] += 1;
        }
    }
    let mut ready: BinaryHeap<_> = missing.iter().positions(|&it| it == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(first)) = ready.pop() {
        order.push(&bundles[first][..]);
        for &user in bundles[first].iter().flat_map(|&it| &waiting[it]) {
            missing[user] -= 1;
            ready.extend((missing[user] == 0).then_some(Reverse(user)));
        }
    }
    order
}

/// Each operand becomes some columns of a matrix, which has a row for each part that is sent.
fn bundle_up(cursor: Cursor, members: &[Op]) -> Result<()> {
    let (kind, ..) = key(members[0])?.expect("it has been found by its key");
    let [taken, given] = [members[0].operand(0), members[0].result(0)].map(|it| it.shape().count());
    let rows = [(taken / given).max(1), (given / taken).max(1)];
    let kinds: Vec<_> = members.iter().map(|&op| OpKind::of(op)).try_collect()?;
    let columns = izip!(members, &kinds).map(|(op, kind)| {
        let stack = match *kind {
            OpKind::ReduceScatter { axis, .. } => split(cursor, op.operand(0), axis, rows[0]),
            _ => op.operand(0),
        };
        cursor.wrap(stack).reshape(&[rows[0], stack.shape().count() / rows[0]])
    });
    let columns: Vec<Array> = columns.collect();
    let matrix = cursor.concatenate(&values(columns.clone()), 1);
    let ty = Type::tensor(
        cursor.context(),
        &matrix.shape().with_dims([rows[1], matrix.shape().dims()[1]]),
    );
    let all = cursor.wrap(cursor.op_typed(kind, &[matrix], &[ty], &members[0].regions()).result(0));
    let mut start = 0;
    for (op, kind, own) in izip!(members, kinds, columns) {
        let own = all.narrow(1, start, start + own.dims()[1]);
        start += own.dims()[1];
        op.replace_with(&[match kind {
            OpKind::AllGather { axis, .. } => merge(
                cursor,
                own.reshape(&[&[rows[1]], op.operand(0).shape().dims()].concat()).value,
                axis,
            ),
            _ => own.reshape(op.result(0).shape().dims()).value,
        }]);
    }
    Ok(())
}
