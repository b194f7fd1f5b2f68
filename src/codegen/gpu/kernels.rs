//! Collects the functions and the launches of one fusion.

use itertools::{Itertools, chain, repeat_n};

use super::VECTOR_BYTES;
use super::parts::shared_name;
use super::thread::{Evaluator, Thread};
use crate::codegen::emit::{Emitter, Features};
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::{Graph, Memory};
use crate::codegen::schedule::target::{GpuTarget, MatrixUnit, Settings};
use crate::ir::buffers::Dispatch;
use crate::ir::{Attr, Block, Cursor, Op, Type};
use crate::types::ALIGNMENT;
use crate::types::ElementType::{self, I32, I64};

/// With no array of this many elements, counters fit 32 bits even when they are rounded up.
const HUGE: i64 = 1 << 29;

/// The threads on each multiprocessor that hide the latency of memory.
const BUSY_THREADS: i64 = 512;

/// One launch.
#[derive(Clone, Debug)]
pub struct Step {
    pub kernel: String,
    pub dispatch: Dispatch,
    pub has_scratch: bool,
}

/// What the host program must know of a fusion's kernels.
#[derive(Clone, Debug)]
pub struct Summary {
    pub steps: Vec<Step>,
    pub scratch_bytes: usize,
    /// The most that a block has in any of the steps.
    pub shared_bytes: usize,
    /// The arithmetic ops on elements.
    pub flops: i64,
}

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub blocks: i64,
    /// In each block.
    pub threads: i64,
}

pub struct Kernels {
    pub graph: Graph,
    pub gpu: GpuTarget,
    /// False at `-O0`, where a thread has one lane and works alone.
    pub optimize: bool,
    pub deterministic: bool,
    /// The threads in every block, where the kernels are to be parts of a larger one.
    pub block: Option<i64>,
    cursor: Cursor,
    name: String,
    buffers: usize,
    counter_type: ElementType,
    functions: usize,
    scratch_bytes: usize,
    shared_bytes: usize,
    steps: Vec<Step>,
}

impl Kernels {
    pub fn new(
        cursor: Cursor,
        name: &str,
        fusion: Block,
        graph: Graph,
        gpu: GpuTarget,
        settings: &Settings,
    ) -> Self {
        let mut values = chain(fusion.arguments(), fusion.ops().into_iter().flat_map(Op::results));
        Self {
            graph,
            gpu,
            optimize: settings.optimize,
            deterministic: settings.deterministic,
            block: None,
            cursor,
            name: name.into(),
            buffers: fusion.argument_count() + fusion.yielded().len(),
            counter_type: if values.any(|it| it.shape().count() >= HUGE) { I64 } else { I32 },
            functions: 0,
            scratch_bytes: 0,
            shared_bytes: 0,
            steps: Vec::new(),
        }
    }

    pub fn with_block(self, block: Option<i64>) -> Self {
        Self { block, ..self }
    }

    /// The number of threads that keeps the whole device busy.
    pub fn capacity(&self) -> i64 {
        self.block.unwrap_or(self.gpu.processors * BUSY_THREADS)
    }

    /// Blocks for `count` threads that work alone. They are smaller if that spreads them wider.
    pub fn spread(&self, count: i64) -> Geometry {
        let threads = ceil_power_of_two(count / (2 * self.gpu.processors)).clamp(128, 256);
        let threads =
            self.block.unwrap_or(threads.min(ceil_power_of_two(count)).max(self.gpu.warp));
        Geometry { blocks: ceil_div(count, threads), threads }
    }

    /// Sets aside scratch memory for `count` elements, which the kernels defined later can use.
    pub fn scratch(&mut self, count: i64, ty: ElementType) -> Memory {
        let start = self.scratch_bytes;
        self.scratch_bytes += (count as usize * ty.bytes()).next_multiple_of(ALIGNMENT);
        Memory::Scratch(start)
    }

    /// Defines a kernel in which each thread runs `body`, and launches it.
    pub fn launch(&mut self, geometry: Geometry, body: impl FnOnce(&mut Evaluator)) {
        let step = self.define(geometry, 0, body);
        self.call(&step, &[]);
    }

    /// Launches a kernel that was defined to take so many `scalars`.
    pub fn call(&mut self, step: &Step, scalars: &[i64]) {
        let mut step = step.clone();
        step.dispatch.scalars = scalars.to_vec();
        self.steps.push(step);
    }

    pub fn define(
        &mut self,
        geometry: Geometry,
        scalars: usize,
        body: impl FnOnce(&mut Evaluator),
    ) -> Step {
        let context = self.cursor.context();
        let kernel = match self.functions {
            0 => self.name.clone(),
            later => format!("{}_{later}", self.name),
        };
        self.functions += 1;
        let has_scratch = self.scratch_bytes > 0;
        let parameters = chain(
            repeat_n(Type::pointer(context), self.buffers + usize::from(has_scratch)),
            repeat_n(Type::integer(context, 64), scalars),
        );
        let function = function(self.cursor, &kernel, &parameters.collect_vec(), geometry.threads);
        let inside = Cursor::at_end(function.region(0), self.cursor.location());
        let emitter = Emitter::new(inside, features(self.gpu));

        let shared = shared_name(&kernel);
        let thread = Thread {
            gpu: self.gpu,
            block: self.graph.var(geometry.blocks),
            thread: self.graph.var(geometry.threads),
            counter_type: self.counter_type,
            buffers: self.buffers,
            first_scalar: self.buffers + usize::from(has_scratch),
            shared: Attr::symbol(context, &shared),
        };
        let mut evaluator = thread.start(&emitter, std::mem::take(&mut self.graph));
        body(&mut evaluator);
        inside.create("gpu.return", &[], &[], &[], &[]);
        debug_assert!(evaluator.reserved_bytes() as i64 <= self.gpu.shared_bytes);
        declare_shared(Cursor::before(function), &shared, evaluator.reserved_bytes());
        self.shared_bytes = self.shared_bytes.max(evaluator.reserved_bytes());
        self.graph = evaluator.graph;

        let [grid, block] = [geometry.blocks, geometry.threads].map(|count| [count, 1, 1]);
        Step { kernel, dispatch: Dispatch { grid, block, scalars: Vec::new() }, has_scratch }
    }

    pub fn finish(self, flops: i64) -> Summary {
        let Self { steps, scratch_bytes, shared_bytes, .. } = self;
        Summary { steps, scratch_bytes, shared_bytes, flops }
    }
}

pub fn features(gpu: GpuTarget) -> Features {
    Features {
        fma: true,
        rounding: true,
        half_conversion: true,
        avx512: false,
        pair_products: false,
        gpu: true,
        // Both came with the same generation of cards.
        bfloat_conversion: gpu.matrix_unit == Some(MatrixUnit::Mma),
    }
}

/// Creates an empty kernel.
pub fn function(cursor: Cursor, name: &str, parameters: &[Type], threads: i64) -> Op {
    let context = cursor.context();
    let attributes = [
        ("sym_name", Attr::string(context, name)),
        ("function_type", Attr::of_type(Type::function(context, parameters, &[]))),
        ("gpu.kernel", Attr::unit(context)),
        ("known_block_size", Attr::i32s(context, &[threads as i32, 1, 1])),
    ];
    cursor.create("gpu.func", &[], &[], &attributes, &[Block::new(parameters, cursor.location())])
}

/// Declares the shared memory of a kernel, if it has any.
pub fn declare_shared(cursor: Cursor, name: &str, bytes: usize) {
    let context = cursor.context();
    let array = Type::parse(context, &format!("!llvm.array<{bytes} x i8>"));
    let linkage = Attr::parse(context, "#llvm.linkage<internal>");
    let attributes = [
        ("sym_name", Attr::string(context, name)),
        ("global_type", Attr::of_type(array.expect("it is a type"))),
        ("linkage", linkage.expect("it is an attribute")),
        ("addr_space", Attr::i32(context, 3)),
        ("alignment", Attr::i64(context, VECTOR_BYTES as i64)),
    ];
    if bytes > 0 {
        cursor.declare("llvm.mlir.global", &attributes);
    }
}
