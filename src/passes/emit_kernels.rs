//! Turns each `loom.kernel` into launches of the code that its schedule says: functions of loops
//! and vectors on a CPU, and functions in the `gpu.module` on a GPU.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::fingerprint::Fingerprint;
use super::analysis::storage::{bytes, host_ops};
use super::analysis::{placement, routines};
use crate::codegen::emit::Library;
use crate::codegen::graph::scalarize::fold_length;
use crate::codegen::schedule::target::Settings;
use crate::codegen::{cpu, gpu, schedule};
use crate::ir::buffers::{Buffers, Kernel, Launch, is_on_host, is_workspace};
use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Entry, Op, Opcode};
use crate::types::{Result, invalid};

/// The code for a fusion.
enum Code {
    Cpu(Vec<cpu::Function>),
    Gpu(gpu::Summary),
}

pub fn run(module: Op) -> Result<()> {
    let (entry, settings) = (Entry::of(module)?, Settings::of(module)?);
    let top = Cursor::before(entry.function);
    let (device, library) = (settings.gpu.map(|gpu| (gpu, gpu::module(top))), Library::new(top));
    let ops = host_ops(entry.function);
    for (number, &op) in ops.iter().filter(|op| op.is(Opcode::Persistent)).enumerate() {
        let (gpu, kernels) = device.ok_or_else(|| op.blame(invalid!("the target is no GPU")))?;
        let (cursor, name) = (Cursor::at_end(kernels, op.location()), format!("loop_{number}"));
        let plan = |kernel| placement::gpu_plan(kernel, gpu, &settings);
        let code = gpu::persistent::emit(cursor, &name, op, gpu, plan);
        let code = Code::Gpu(code.map_err(|error| op.blame(error))?);
        code.launches(Buffers::of(op), "while".into(), String::new())[0].create(Cursor::before(op));
        op.erase();
    }

    let mut known: FxHashMap<(Fingerprint, bool), Code> = FxHashMap::default();
    for op in ops {
        let Some(Kernel { buffers, body }) = Kernel::of(op) else { continue };
        let device = device.filter(|_| placement::device(op, &settings).is_some());
        let (key, name) =
            ((Fingerprint::of(op), device.is_some()), format!("kernel_{}", known.len()));
        let define = || match device {
            Some((gpu, kernels)) => {
                let plan = placement::gpu_plan(op, gpu, &settings)?;
                let cursor = Cursor::at_end(kernels, op.location());
                Ok(Code::Gpu(gpu::emit_kernels(cursor, &name, (plan, body), gpu)))
            }
            None => {
                let plan = placement::cpu_plan(op, &settings)?;
                let room =
                    body.yielded().last().copied().filter(|&it| is_workspace(it)).map_or(0, bytes);
                if room < plan.workspace_bytes {
                    return Err(invalid!(
                        "its schedule needs {} bytes of workspace",
                        plan.workspace_bytes
                    ));
                }
                let (cursor, plan) = (top.located(op.location()), (plan, op.operand_count()));
                Ok(Code::Cpu(cpu::emit_kernels(cursor, &name, plan, &settings, &library)))
            }
        };
        if !known.contains_key(&key) {
            known.insert(key.clone(), define().map_err(|error| op.blame(error))?);
        }
        // A library takes every operand as a device pointer.
        let is_on_device = settings.optimize && !buffers.ins.iter().copied().any(is_on_host);
        let routine =
            device.filter(|_| is_on_device).and_then(|(gpu, _)| routines::of_fusion(body, gpu));
        let launches = known[&key].launches(buffers, describe(body)?, placement::schedule(op)?);
        let launches = launches.iter().map(|it| it.create(Cursor::before(op))).collect_vec();
        if let (&[launch], Some(routine)) = (&launches[..], routine) {
            routines::offer(launch, &routine);
        }
        op.erase();
    }
    Ok(())
}

impl Code {
    fn launches(&self, buffers: Buffers, summary: String, schedule: String) -> Vec<Launch> {
        let touched = [&buffers.ins[..], &buffers.outs].concat().into_iter().unique();
        let bytes =
            touched.map(|buffer| buffer.shape().bytes() as i64).fold(0, i64::saturating_add);
        let base = Launch { buffers, summary, schedule, ..Launch::default() };
        let mut launches = match self {
            Self::Cpu(functions) => {
                let all =
                    functions.iter().flat_map(|it| it.launches.iter().map(move |own| (it, own)));
                let launch =
                    |(function, own): (&cpu::Function, &schedule::cpu::PlannedLaunch)| Launch {
                        kernel: function.name.clone(),
                        tasks: own.cost.tasks,
                        scalars: own.scalars.clone(),
                        scratch_bytes: function.scratch_bytes as i64,
                        nanos: own.cost.nanos as i64,
                        flops: own.flops,
                        ..base.clone()
                    };
                all.map(launch).collect_vec()
            }
            Self::Gpu(code) => {
                let launch = |step: &gpu::Step| Launch {
                    kernel: step.kernel.clone(),
                    tasks: step.dispatch.grid.iter().product(),
                    dispatch: Some(step.dispatch.clone()),
                    scalars: step.scalars.clone(),
                    scratch_bytes: if step.has_scratch { code.scratch_bytes as i64 } else { 0 },
                    nanos: step.nanos as i64,
                    flops: code.flops / code.steps.len() as i64,
                    ..base.clone()
                };
                code.steps.iter().map(launch).collect_vec()
            }
        };
        let count = launches.len() as i64;
        launches.iter_mut().for_each(|launch| launch.bytes = bytes / count);
        launches
    }
}

/// The op that dominates a fusion, and the shape of the first result.
fn describe(body: Block) -> Result<String> {
    let result = body.yielded()[0];
    let mut dominant = (0, result.producer());
    for op in body.ops() {
        let length = fold_length(op, &OpKind::of(op)?).unwrap_or(0);
        if length > dominant.0 {
            dominant = (length, Some(op));
        }
    }
    let name = dominant
        .1
        .as_ref()
        .and_then(|op| op.name().split_once('.'))
        .map_or("copy", |(_, name)| name);
    Ok(format!("{name} {}", result.shape()))
}
