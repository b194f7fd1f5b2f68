//! Which processor runs a fusion or a kernel, and the plan that its schedule gives there.

use super::routines;
use crate::codegen::gpu::persistent;
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::schedule::target::{GpuTarget, Settings};
use crate::codegen::schedule::{cpu, gpu, parse};
use crate::ir::buffers::{Kernel, SCHEDULE, is_on_host};
use crate::ir::{Op, Opcode};
use crate::types::{Result, invalid};

/// The GPU that runs `op`, unless the host does.
pub fn device(op: Op, settings: &Settings) -> Option<GpuTarget> {
    settings.gpu.filter(|_| Kernel::of(op).is_none_or(|kernel| !is_on_host(kernel.buffers.outs[0])))
}

/// Where `op` stands in the program of a GPU.
pub fn site(op: Op, gpu: GpuTarget, settings: &Settings) -> Result<gpu::Site> {
    let around = op.ancestors().find(|outer| outer.is(Opcode::Persistent));
    let block = around.map(|outer| persistent::threads(outer, gpu)).transpose()?;
    let has_routine = settings.optimize && routines::of_fusion(op.region(0), gpu).is_some();
    let is_large =
        || op.region(0).ops().into_iter().any(|inner| routines::is_large(inner, &settings.machine));
    Ok(gpu::Site { block, is_for_library: has_routine && is_large() })
}

/// The text of the schedule that `op` states.
pub fn schedule(op: Op) -> Result<String> {
    let text = op.attribute(SCHEDULE).and_then(|text| text.as_str().map(String::from));
    text.ok_or_else(|| {
        invalid!("it has no `{SCHEDULE}`, which is a string that the pass of that name writes")
    })
}

pub fn cpu_plan(op: Op, settings: &Settings) -> Result<cpu::Plan> {
    let (graph, computation) = Computation::read(op)?;
    cpu::Scheduler::new(graph, settings).plan(&computation, &parse(SCHEDULE, &schedule(op)?)?)
}

pub fn gpu_plan(op: Op, gpu: GpuTarget, settings: &Settings) -> Result<gpu::Plan> {
    let (graph, computation) = Computation::read(op)?;
    let scheduler = gpu::Scheduler::new(graph, (gpu, settings), site(op, gpu, settings)?);
    scheduler.plan(&computation, &parse(SCHEDULE, &schedule(op)?)?)
}
