//! Joins small launches that do not depend on each other into one. On a CPU they then share a fork
//! and join, and on a GPU the cost of a launch and the multiprocessors.
//!
//! A launch joins the earliest group that comes after all that it depends on. Buffers have their
//! places by now, so that also covers memory that is used again.

mod cpu;
mod gpu;

use itertools::{Itertools, chain};

use super::analysis::footprint::Footprint;
use super::analysis::storage::{host_ops, is_control_flow};
use super::lower_to_device;
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::{Buffers, Launch};
use crate::ir::{Block, Cursor, Entry, Op, Value};
use crate::types::Result;

/// How many groups back a launch looks for one to join.
const FARTHEST: usize = 32;

/// What a target knows of merging its launches.
trait Merger {
    /// What it needs to know of a launch.
    type Facts;

    /// Nothing, unless the launch may be merged.
    fn facts(&self, op: Op, launch: &Launch) -> Option<Self::Facts>;

    fn fits(&self, members: &[Member<Self::Facts>], new: &Member<Self::Facts>) -> bool;

    /// The launch that does all of `members`, unless they are better apart. It is to be `whole`,
    /// but for its kernel and its size.
    fn merge(&mut self, members: &[Member<Self::Facts>], whole: Launch) -> Option<Launch>;
}

struct Member<T> {
    op: Op,
    launch: Launch,
    facts: T,
}

/// Launches that become one, or none for an op that stays as it is.
struct Group<T> {
    members: Vec<Member<T>>,
    footprint: Footprint,
}

pub fn run(module: Op) -> Result<()> {
    let (settings, entry) = (Settings::of(module)?, Entry::of(module)?);
    match settings.gpu.zip(lower_to_device::kernels(module)) {
        _ if !settings.optimize => {}
        Some((target, kernels)) => {
            let mut merger = gpu::Merger::new(target, settings.machine, kernels.region(0));
            merge_all(entry, &mut merger);
            merger.erase_unused(host_ops(entry.function).into_iter().filter_map(Launch::of));
        }
        // A profile is to tell the kernels apart.
        None if settings.profile => {}
        None => merge_all(entry, &mut cpu::Merger::new(module, entry, settings.machine)),
    }
    Ok(())
}

fn merge_all(entry: Entry, merger: &mut impl Merger) {
    let nested = host_ops(entry.function).into_iter().filter(|&op| is_control_flow(op));
    for block in chain([entry.body], nested.flat_map(Op::regions)) {
        for Group { members, .. } in groups(block, merger).iter().filter(|it| it.members.len() > 1)
        {
            let Some(launch) = merger.merge(members, together(members)) else { continue };
            let Buffers { ins, outs } = &launch.buffers;
            chain(ins, outs).for_each(|&buffer| define_first(buffer, members[0].op));
            launch.create(Cursor::before(members[0].op));
            members.iter().for_each(|member| member.op.erase());
        }
    }
}

fn groups<M: Merger>(block: Block, merger: &M) -> Vec<Group<M::Facts>> {
    let mut groups: Vec<Group<M::Facts>> = Vec::new();
    for op in block.ops().into_iter().filter(|op| op.result_count() == 0) {
        let member = Launch::of(op)
            .and_then(|launch| Some(Member { op, facts: merger.facts(op, &launch)?, launch }));
        let footprint = Footprint::of(op);
        let recent = groups.iter_mut().rev().take(if member.is_some() { FARTHEST } else { 0 });
        let passed = recent.take_while(|group| !group.footprint.conflicts_with(&footprint));
        let accepts = |group: &&mut Group<_>| {
            !group.members.is_empty()
                && member.as_ref().is_some_and(|it| merger.fits(&group.members, it))
        };
        match passed.filter(accepts).last() {
            Some(group) => {
                group.members.extend(member);
                group.footprint.add(footprint);
            }
            None => groups.push(Group { members: Vec::from_iter(member), footprint }),
        }
    }
    groups
}

/// A launch with the buffers, the scalars and the work of all `members`.
fn together<T>(members: &[Member<T>]) -> Launch {
    let launches = || members.iter().map(|member| &member.launch);
    let sum = |of: fn(&Launch) -> i64| launches().map(of).fold(0, i64::saturating_add);
    let ins = launches().flat_map(|it| it.buffers.ins.clone()).collect();
    Launch {
        buffers: Buffers { ins, outs: launches().flat_map(|it| it.buffers.outs.clone()).collect() },
        tasks: sum(|it| it.tasks),
        scalars: launches().flat_map(|it| it.scalars.clone()).collect(),
        scratch_bytes: launches().map(|it| it.scratch_bytes).fold(0, i64::max),
        summary: launches().map(|it| &it.summary).unique().join(" + "),
        schedule: launches().map(|it| &it.schedule).unique().join(" + "),
        nanos: sum(|it| it.nanos),
        flops: sum(|it| it.flops),
        bytes: sum(|it| it.bytes),
        ..Launch::default()
    }
}

/// Moves the ops that name `buffer` to the start of the block of `user`, if they are in there.
fn define_first(buffer: Value, user: Op) {
    let Some(op) = buffer.producer().filter(|op| op.block() == user.block()) else { return };
    if let Some(start) = op.block().and_then(Block::first).filter(|&start| start != op) {
        Cursor::before(start).take(op);
    }
    op.operands().into_iter().for_each(|source| define_first(source, user));
}
