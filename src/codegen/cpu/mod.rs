//! Emits the kernels of a plan for a CPU.
//!
//! A kernel's function takes the array of its buffers, its scratch memory and a range of tasks. The
//! last buffer is the workspace, if the plan has one, and the launch's scalars follow the buffers.

mod chain;
mod evaluate;
mod loops;
mod peel;
mod product;
mod ranges;
mod scan;
mod scatter;
mod scratch;
pub mod side_by_side;
mod sort;

use std::rc::Rc;

use self::evaluate::{Core, Evaluator};
use super::emit::{self, Emitter, Features, Library};
use super::schedule::cpu::{Plan, PlannedLaunch, Stage};
use super::schedule::target::{CpuTarget, Settings};
use crate::ir::{Attr, Cursor, Op, Type};

/// Marks a function whose code the host program is to hold itself.
pub const INLINE: &str = "loom.inline";

/// A function that has been defined, and what the host program must know of it.
pub struct Function {
    pub name: String,
    pub scratch_bytes: usize,
    pub launches: Vec<PlannedLaunch>,
}

/// Defines a function for each stage of `plan`, whose fusion has so many `buffers`. Their names
/// start with `name`.
pub fn emit_kernels(
    cursor: Cursor,
    name: &str,
    (plan, buffers): (Plan, usize),
    settings: &Settings,
    library: &Rc<Library>,
) -> Vec<Function> {
    let Plan { mut graph, stages, is_inline, calls_math, .. } = plan;
    let define = |(number, (stage, launches)): (usize, (Stage, _))| {
        let name = if number == 0 { name.into() } else { format!("{name}_{number}") };
        let function = kernel_function(cursor, &name);
        if is_inline {
            function.set_attribute(INLINE, Attr::unit(cursor.context()));
        }
        let inside = Cursor::at_end(function.region(0), cursor.location());
        let emitter = Emitter::new(inside, features(&settings.target));
        let emitter = emitter.calling(calls_math.then(|| library.clone()));
        let core = Core::new(settings.host_machine(), buffers);
        let mut evaluator = Evaluator::new(&emitter, std::mem::take(&mut graph), core);
        emit_stage(&mut evaluator, &stage);
        inside.create("func.return", &[], &[], &[], &[]);
        let scratch_bytes = evaluator.reserved_bytes();
        graph = evaluator.graph;
        Function { name, scratch_bytes, launches }
    };
    stages.into_iter().enumerate().map(define).collect()
}

fn emit_stage(evaluator: &mut Evaluator, stage: &Stage) {
    match stage {
        Stage::Unrolled(points) => points.iter().for_each(|roots| evaluator.write(roots)),
        Stage::Loops(nest) => loops::emit(evaluator, nest),
        Stage::Pack(gemm, side) => product::emit_packing(evaluator, gemm, *side),
        Stage::Product(gemm) => product::emit(evaluator, gemm),
        Stage::Chain(chain) => chain::emit(evaluator, chain),
        Stage::Scan(nest) => scan::emit(evaluator, nest),
        Stage::Sort(nest) => sort::emit(evaluator, nest),
        Stage::FillBuckets(buckets) => scatter::fill(evaluator, buckets),
        Stage::ApplyBuckets(buckets) => scatter::apply(evaluator, buckets),
    }
}

fn kernel_function(cursor: Cursor, name: &str) -> Op {
    let (pointer, index) = (Type::pointer(cursor.context()), Type::integer(cursor.context(), 64));
    emit::function(cursor, name, &[pointer, pointer, index, index], &[])
}

fn features(target: &CpuTarget) -> Features {
    Features {
        vector_bytes: target.machine.vector_bytes as usize,
        ieee_extrema: !target.is_x86(),
        fma: target.has_fma,
        rounding: !target.is_x86() || target.has("sse4.1"),
        half_conversion: !target.is_x86() || target.has("f16c"),
        avx512: target.has_avx512,
        dots: target.dots(),
        amx: target.has_amx(),
        mxcsr: target.is_x86(),
        bfloat_conversion: false,
        gpu: false,
        alters_nans: false,
    }
}
