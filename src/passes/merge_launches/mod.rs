//! Joins small GPU launches that do not depend on each other into one, in which each has blocks of
//! its own. They then share the cost of a launch, and the multiprocessors.
//!
//! A launch joins the earliest group that comes after all that it depends on. Buffers have their
//! places by now, so that also covers memory that is used again.

mod footprint;

use itertools::{Itertools, chain};
use rustc_hash::FxHashMap;

use self::footprint::Footprint;
use super::analysis::routines;
use super::analysis::storage::{host_ops, is_control_flow};
use super::lower_to_device;
use crate::codegen::gpu::Geometry;
use crate::codegen::gpu::parts::{Part, Side, beside_each_other, define_beside_each_other};
use crate::codegen::schedule::target::{GpuTarget, Settings};
use crate::ir::buffers::{Buffers, Dispatch, Launch};
use crate::ir::{Block, Cursor, Entry, Op, Value};
use crate::types::Result;

/// A launch that moves more than this is long beside the cost of starting it.
const MOST_BYTES: i64 = 32 << 20;

/// A kernel with no more ops than this, and no barrier, takes few registers in blocks of any size.
const LIGHT_OPS: usize = 400;

/// Limits on a group's code and its parameters, and on how far back a launch looks for one.
const MOST_OPS: usize = 4000;
const MOST_PARAMETERS: usize = 256;
const FARTHEST: usize = 32;

struct Member {
    op: Op,
    launch: Launch,
    part: Part,
    geometry: Geometry,
    scalars: Vec<i64>,
    size: usize,
    is_light: bool,
}

/// Launches that become one, or none for an op that stays as it is.
struct Group {
    members: Vec<Member>,
    footprint: Footprint,
}

struct Merger {
    gpu: GpuTarget,
    kernels: Block,
    parts: FxHashMap<String, Part>,
    /// The name of the kernel for each list of members.
    known: FxHashMap<Vec<String>, String>,
}

pub fn run(module: Op) -> Result<()> {
    let settings = Settings::of(module)?;
    let device = settings.gpu.zip(lower_to_device::kernels(module));
    let Some((gpu, kernels)) = device.filter(|_| settings.optimize) else { return Ok(()) };
    let (entry, kernels) = (Entry::of(module)?, kernels.region(0));
    let mut merger =
        Merger { gpu, kernels, parts: Part::all_in(kernels), known: FxHashMap::default() };
    let nested = host_ops(entry.function).into_iter().filter(|&op| is_control_flow(op));
    for block in chain([entry.body], nested.flat_map(Op::regions)) {
        for group in merger.groups(block).iter().filter(|group| group.members.len() > 1) {
            merger.merge(&group.members);
        }
    }

    for launch in host_ops(entry.function).into_iter().filter_map(Launch::of) {
        merger.parts.remove(&launch.kernel);
    }
    let unused = merger.parts.into_values().flat_map(|part| chain([part.function], part.shared));
    unused.for_each(Op::erase);
    Ok(())
}

impl Merger {
    fn groups(&self, block: Block) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for op in block.ops().into_iter().filter(|op| op.result_count() == 0) {
            let (footprint, member) = (Footprint::of(op), self.member(op));
            let recent = groups.iter_mut().rev().take(FARTHEST);
            let passed = recent.take_while(|group| !group.footprint.conflicts_with(&footprint));
            let accepts = |group: &&mut Group| {
                member.as_ref().is_some_and(|it| self.fits(&group.members, it))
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

    fn member(&self, op: Op) -> Option<Member> {
        let launch = Launch::of(op)
            .filter(|it| it.bytes <= MOST_BYTES && routines::offered(op).is_none())?;
        let Some(Dispatch { grid: [blocks, 1, 1], block: [threads, 1, 1], scalars }) =
            launch.dispatch.clone()
        else {
            return None;
        };
        let part = *self.parts.get(&launch.kernel)?;
        let (ops, geometry) = (part.function.nested(), Geometry { blocks, threads });
        let is_light = ops.len() <= LIGHT_OPS && !ops.iter().any(|op| op.is("gpu.barrier"));
        let parameters = op.operand_count() + usize::from(launch.scratch_bytes > 0) + scalars.len();
        let can_move = threads.count_ones() == 1
            && threads >= self.gpu.warp
            && parameters == part.function.region(0).argument_count()
            && !ops.iter().any(|op| op.is("llvm.alloca"));
        can_move.then_some(Member {
            op,
            launch,
            part,
            geometry,
            scalars,
            size: ops.len(),
            is_light,
        })
    }

    fn fits(&self, members: &[Member], new: &Member) -> bool {
        let all = || chain(members, [new]);
        let threads = all().map(|it| it.geometry.threads).fold(1, i64::max);
        let whole = beside_each_other(all().map(|it| it.geometry), threads);
        // Each gets the registers and the shared memory of the hungriest, which slows none while
        // the device holds all blocks at once.
        let has_room = all().all(|it| it.is_light) || whole.blocks <= 2 * self.gpu.processors;
        !members.is_empty()
            && has_room
            && all().all(|it| it.is_light || it.geometry.threads == threads)
            && all().map(|it| it.size).sum::<usize>() <= MOST_OPS
            && all().map(|it| it.part.function.region(0).argument_count()).sum::<usize>()
                <= MOST_PARAMETERS
    }

    /// Puts one launch in the place of the first of `members`.
    fn merge(&mut self, members: &[Member]) {
        let launches = || members.iter().map(|member| &member.launch);
        let ins = launches().flat_map(|it| it.buffers.ins.clone()).collect_vec();
        let outs = launches().flat_map(|it| it.buffers.outs.clone()).collect_vec();
        let scalars = members.iter().flat_map(|it| it.scalars.clone()).collect_vec();
        let scratch_bytes = launches().map(|it| it.scratch_bytes).fold(0, i64::max);
        let threads = members.iter().map(|it| it.geometry.threads).fold(1, i64::max);
        let (first, buffers) = (members[0].op, ins.len() + outs.len());
        let pointers = buffers + usize::from(scratch_bytes > 0);

        let (mut next_in, mut next_out, mut next_scalar) = (0.., ins.len().., pointers..);
        let side = |Member { launch, part, geometry, scalars, .. }: &Member| {
            let parameters = chain!(
                next_in.by_ref().take(launch.buffers.ins.len()),
                next_out.by_ref().take(launch.buffers.outs.len()),
                (launch.scratch_bytes > 0).then_some(buffers),
                next_scalar.by_ref().take(scalars.len()),
            );
            Side { part: *part, geometry: *geometry, parameters: parameters.collect() }
        };
        let (sides, name) =
            (members.iter().map(side).collect_vec(), format!("merged_{}", self.known.len()));
        let kernel = self
            .known
            .entry(launches().map(|it| it.kernel.clone()).collect())
            .or_insert_with(|| {
                let cursor = Cursor::at_end(self.kernels, first.location());
                define_beside_each_other(
                    cursor,
                    &name,
                    (&sides, threads),
                    [pointers, scalars.len()],
                    self.gpu,
                );
                name
            });

        chain(&ins, &outs).for_each(|&buffer| define_first(buffer, first));
        let Geometry { blocks, .. } =
            beside_each_other(members.iter().map(|it| it.geometry), threads);
        let launch = Launch {
            kernel: kernel.clone(),
            buffers: Buffers { ins, outs },
            tasks: blocks,
            dispatch: Some(Dispatch { grid: [blocks, 1, 1], block: [threads, 1, 1], scalars }),
            scratch_bytes,
            summary: launches().map(|it| &it.summary).unique().join(" + "),
            flops: launches().map(|it| it.flops).fold(0, i64::saturating_add),
            bytes: launches().map(|it| it.bytes).sum(),
        };
        launch.create(Cursor::before(first));
        members.iter().for_each(|member| member.op.erase());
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
