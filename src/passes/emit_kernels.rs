//! Turns each `loom.kernel` into launches of code: a function of loops and vectors on a CPU, and
//! functions in the `gpu.module` on a GPU.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::routines;
use super::analysis::storage::host_ops;
use crate::codegen::graph::scalarize::fold_length;
use crate::codegen::schedule::target::Settings;
use crate::codegen::{Usage, cpu, gpu};
use crate::ir::buffers::{Buffers, Kernel, Launch, is_on_host};
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Block, Cursor, Entry, Op, Type, Value};
use crate::types::{Result, invalid};

/// The code for a fusion.
enum Code {
    Cpu(String, cpu::Summary),
    Gpu(gpu::Summary),
}

pub fn run(module: Op) -> Result<()> {
    let (entry, settings) = (Entry::of(module)?, Settings::of(module)?);
    let device = settings.gpu.map(|gpu| (gpu, gpu::module(Cursor::before(entry.function))));
    let mut known: FxHashMap<(Fingerprint, bool), Code> = FxHashMap::default();
    let ops = host_ops(entry.function);
    for (number, &op) in ops.iter().filter(|op| op.is("loom.persistent")).enumerate() {
        let (gpu, kernels) = device.ok_or_else(|| op.blame(invalid!("the target is no GPU")))?;
        let (cursor, name) = (Cursor::at_end(kernels, op.location()), format!("loop_{number}"));
        let code = gpu::persistent::emit(cursor, &name, op, (gpu, &settings));
        let code = Code::Gpu(code.map_err(|error| op.blame(error))?);
        code.launches(Buffers::of(op), "while".into())[0].create(Cursor::before(op));
        op.erase();
    }
    let may_be_frugal = settings.frugal
        && ops.iter().filter(|op| op.is("loom.kernel")).count() == 1
        && !ops.iter().any(|op| op.is("loom.loop"));
    for op in ops {
        let Some(Kernel { buffers, body }) = Kernel::of(op) else { continue };
        let device = device.filter(|_| !is_on_host(buffers.outs[0]));
        let routine = device.and_then(|(gpu, _)| routines::of_fusion(body, gpu));
        // A library takes every operand as a device pointer.
        let is_on_device = !buffers.ins.iter().copied().any(is_on_host);
        let routine = routine.filter(|_| settings.optimize && is_on_device);
        let is_for_library = routine.is_some() && body.ops().into_iter().any(routines::is_large);
        let usage = Usage { is_for_library, may_be_frugal, ..Usage::of(op) };
        let key = (fingerprint(body, usage), device.is_some());
        if !known.contains_key(&key) {
            let name = format!("kernel_{}", known.len());
            let code = match device {
                Some((gpu, kernels)) => {
                    let cursor = Cursor::at_end(kernels, op.location());
                    gpu::emit_kernels(cursor, &name, body, usage, (gpu, &settings)).map(Code::Gpu)
                }
                None => {
                    let cursor = Cursor::before(entry.function).located(op.location());
                    define(cursor, &name, body, usage, &settings).map(|it| Code::Cpu(name, it))
                }
            };
            known.insert(key.clone(), code.map_err(|error| op.blame(error))?);
        }
        // A tiny product is a few vector instructions, which lose little without LLVM's optimiser.
        if matches!(&known[&key], Code::Cpu(_, code) if code.is_frugal)
            && body.ops().iter().any(|op| op.is("stablehlo.dot_general"))
        {
            Settings { optimize: false, ..settings.clone() }.store(module);
        }
        let launches = known[&key].launches(buffers, describe(body)?);
        let launches = launches.iter().map(|it| it.create(Cursor::before(op))).collect_vec();
        if let (&[launch], Some(routine)) = (&launches[..], routine) {
            routines::offer(launch, &routine);
        }
        op.erase();
    }
    Ok(())
}

impl Code {
    fn launches(&self, buffers: Buffers, summary: String) -> Vec<Launch> {
        let touched = [&buffers.ins[..], &buffers.outs].concat().into_iter().unique();
        let bytes =
            touched.map(|buffer| buffer.shape().bytes() as i64).fold(0, i64::saturating_add);
        match self {
            Self::Cpu(kernel, code) => vec![Launch {
                kernel: kernel.clone(),
                buffers,
                tasks: code.tasks,
                dispatch: None,
                scratch_bytes: code.scratch_bytes as i64,
                summary,
                flops: code.flops,
                bytes,
            }],
            Self::Gpu(code) => {
                let count = code.steps.len() as i64;
                let launch = |step: &gpu::Step| Launch {
                    kernel: step.kernel.clone(),
                    buffers: buffers.clone(),
                    tasks: step.dispatch.grid.iter().product(),
                    dispatch: Some(step.dispatch.clone()),
                    scratch_bytes: if step.has_scratch { code.scratch_bytes as i64 } else { 0 },
                    summary: summary.clone(),
                    flops: code.flops / count,
                    bytes: bytes / count,
                };
                code.steps.iter().map(launch).collect()
            }
        }
    }
}

fn define(
    cursor: Cursor,
    name: &str,
    fusion: Block,
    usage: Usage,
    settings: &Settings,
) -> Result<cpu::Summary> {
    let context = cursor.context();
    let (pointer, index) = (Type::pointer(context), Type::integer(context, 64));
    let parameters = [pointer, pointer, index, index];
    let attributes = [
        ("sym_name", Attr::string(context, name)),
        ("sym_visibility", Attr::string(context, "private")),
        ("function_type", Attr::of_type(Type::function(context, &parameters, &[]))),
    ];
    let body = Block::new(&parameters, cursor.location());
    let function = cursor.create("func.func", &[], &[], &attributes, &[body]);
    let inside = Cursor::at_end(body, cursor.location());
    let summary = cpu::emit_kernel(inside, fusion, usage, settings)?;
    inside.create("func.return", &[], &[], &[], &[]);
    if summary.is_inline {
        function.set_attribute("loom.inline", Attr::unit(context));
    }
    Ok(summary)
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

/// One op, with its operands as the numbers of earlier values.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Line {
    name: String,
    attributes: Vec<(String, Attr)>,
    operands: Vec<usize>,
    /// Of its regions' arguments, and of its results.
    types: Vec<Type>,
}

/// Everything about a fusion that its kernel depends on. Equal fusions share one.
type Fingerprint = (Usage, Vec<Type>, Vec<Line>);

fn fingerprint(body: Block, usage: Usage) -> Fingerprint {
    let mut numbers: FxHashMap<Value, usize> = body.arguments().into_iter().zip(0..).collect();
    let line = |op: Op| {
        let operands = op.operands().iter().map(|operand| numbers[operand]).collect();
        let defined =
            op.regions().into_iter().flat_map(Block::arguments).chain(op.results()).collect_vec();
        numbers.extend(defined.iter().copied().zip(numbers.len()..));
        let types = defined.into_iter().map(Value::ty).collect();
        Line { name: op.name().into(), attributes: op.attributes(), operands, types }
    };
    let lines = body.parent().map(Op::nested).unwrap_or_default().into_iter().map(line).collect();
    (usage, body.arguments().into_iter().map(Value::ty).collect(), lines)
}
