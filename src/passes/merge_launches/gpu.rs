//! On a GPU, each member of a merged launch has blocks of its own.

use itertools::{Itertools, chain};
use rustc_hash::FxHashMap;

use crate::codegen::gpu::parts::{Part, Side, beside_each_other, define_beside_each_other};
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::gpu::Geometry;
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::buffers::{Dispatch, Launch};
use crate::ir::{Block, Cursor, Op, Opcode};
use crate::passes::analysis::routines;

/// A kernel with no more ops than this, and no barrier, takes few registers in blocks of any size.
const LIGHT_OPS: usize = 400;

/// Limits on a group's code and its parameters.
const MOST_OPS: usize = 4000;
const MOST_PARAMETERS: usize = 256;

pub struct Facts {
    part: Part,
    geometry: Geometry,
    size: usize,
    is_light: bool,
}

type Member = super::Member<Facts>;

pub struct Merger {
    gpu: GpuTarget,
    machine: Machine,
    kernels: Block,
    parts: FxHashMap<String, Part>,
    /// The name of the kernel for each list of members.
    known: FxHashMap<Vec<String>, String>,
}

impl Merger {
    pub fn new(gpu: GpuTarget, machine: Machine, kernels: Block) -> Self {
        Self { gpu, machine, kernels, parts: Part::all_in(kernels), known: FxHashMap::default() }
    }

    /// Erases the kernels that none of `launches` names.
    pub fn erase_unused(mut self, launches: impl Iterator<Item = Launch>) {
        launches.for_each(|launch| _ = self.parts.remove(&launch.kernel));
        let unused = self.parts.into_values().flat_map(|part| chain([part.function], part.shared));
        unused.for_each(Op::erase);
    }
}

impl super::Merger for Merger {
    type Facts = Facts;

    fn facts(&self, op: Op, launch: &Launch) -> Option<Facts> {
        // Beside a long kernel, the cost of starting it does not show.
        let is_short = launch.nanos as f64 <= 8.0 * self.machine.launch_nanos;
        let dispatch =
            launch.dispatch.as_ref().filter(|_| is_short && routines::offered(op).is_none());
        let &Dispatch { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 } = dispatch?
        else {
            return None;
        };
        let part = *self.parts.get(&launch.kernel)?;
        let (ops, geometry) = (part.function.nested(), Geometry { blocks, threads });
        let is_light = ops.len() <= LIGHT_OPS && !ops.iter().any(|op| op.is(Opcode::Barrier));
        let parameters =
            op.operand_count() + usize::from(launch.scratch_bytes > 0) + launch.scalars.len();
        let can_move = threads.count_ones() == 1
            && threads >= self.gpu.warp
            && parameters == part.function.region(0).argument_count()
            && !ops.iter().any(|op| op.is(Opcode::Alloca));
        can_move.then_some(Facts { part, geometry, size: ops.len(), is_light })
    }

    fn fits(&self, members: &[Member], new: &Member) -> bool {
        let all = || chain(members, [new]).map(|it| &it.facts);
        let threads = all().map(|it| it.geometry.threads).fold(1, i64::max);
        let whole = beside_each_other(all().map(|it| it.geometry), threads);
        // Each gets the registers and the shared memory of the hungriest, which slows none while
        // the device holds all blocks at once.
        let has_room = all().all(|it| it.is_light) || whole.blocks <= 2 * self.machine.cores[1];
        has_room
            && all().all(|it| it.is_light || it.geometry.threads == threads)
            && all().map(|it| it.size).sum::<usize>() <= MOST_OPS
            && all().map(|it| it.part.function.region(0).argument_count()).sum::<usize>()
                <= MOST_PARAMETERS
    }

    fn merge(&mut self, members: &[Member], whole: Launch) -> Option<Launch> {
        let geometries = || members.iter().map(|it| it.facts.geometry);
        let threads = geometries().map(|it| it.threads).fold(1, i64::max);
        let buffers = whole.buffers.ins.len() + whole.buffers.outs.len();
        let pointers = buffers + usize::from(whole.scratch_bytes > 0);

        let (mut next_in, mut next_out, mut next_scalar) =
            (0.., whole.buffers.ins.len().., pointers..);
        let side = |Member { launch, facts, .. }: &Member| {
            let parameters = chain!(
                next_in.by_ref().take(launch.buffers.ins.len()),
                next_out.by_ref().take(launch.buffers.outs.len()),
                (launch.scratch_bytes > 0).then_some(buffers),
                next_scalar.by_ref().take(launch.scalars.len()),
            );
            Side { part: facts.part, geometry: facts.geometry, parameters: parameters.collect() }
        };
        let (sides, name) =
            (members.iter().map(side).collect_vec(), format!("merged_{}", self.known.len()));
        let kernel = self
            .known
            .entry(members.iter().map(|it| it.launch.kernel.clone()).collect())
            .or_insert_with(|| {
                let cursor = Cursor::at_end(self.kernels, members[0].op.location());
                define_beside_each_other(
                    cursor,
                    &name,
                    (&sides, threads),
                    [pointers, whole.scalars.len()],
                    self.gpu,
                );
                name
            });

        let Geometry { blocks, .. } = beside_each_other(geometries(), threads);
        let dispatch = Some(Dispatch::linear(blocks, threads));
        let nanos = whole.nanos - (members.len() - 1) as i64 * self.machine.launch_nanos as i64;
        Some(Launch { kernel: kernel.clone(), tasks: blocks, dispatch, nanos, ..whole })
    }
}
