//! Collects the functions and the launches of one fusion.

use itertools::{Itertools, chain, repeat_n};

use super::parts::shared_name;
use super::thread::{Evaluator, Thread};
use crate::codegen::emit::{Emitter, Features};
use crate::codegen::graph::Graph;
use crate::codegen::schedule::Workspace;
use crate::codegen::schedule::gpu::{Geometry, VECTOR_BYTES};
use crate::codegen::schedule::target::{GpuTarget, MatrixUnit};
use crate::ir::buffers::Dispatch;
use crate::ir::{Attr, Block, Cursor, Op, Type};
use crate::types::ElementType::{self, I32, I64};

/// With no array of this many elements, counters fit 32 bits even when they are rounded up.
const HUGE: i64 = 1 << 29;

/// One launch.
#[derive(Clone, Debug)]
pub struct Step {
    pub kernel: String,
    pub dispatch: Dispatch,
    pub scalars: Vec<i64>,
    pub has_scratch: bool,
    /// An estimate of its time.
    pub nanos: f64,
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

pub struct Kernels {
    pub graph: Graph,
    pub gpu: GpuTarget,
    /// It is the launches' scratch memory.
    pub workspace: Workspace,
    cursor: Cursor,
    name: String,
    buffers: usize,
    counter_type: ElementType,
    functions: usize,
    shared_bytes: usize,
    steps: Vec<Step>,
}

impl Kernels {
    pub fn new(
        cursor: Cursor,
        name: &str,
        fusion: Block,
        (graph, workspace): (Graph, Workspace),
        gpu: GpuTarget,
    ) -> Self {
        let mut values = chain(fusion.arguments(), fusion.ops().into_iter().flat_map(Op::results));
        Self {
            graph,
            gpu,
            workspace,
            cursor,
            name: name.into(),
            buffers: fusion.argument_count() + fusion.yielded().len(),
            counter_type: if values.any(|it| it.shape().count() >= HUGE) { I64 } else { I32 },
            functions: 0,
            shared_bytes: 0,
            steps: Vec::new(),
        }
    }

    /// Defines a kernel in which each thread runs `body`, and launches it.
    pub fn launch(&mut self, geometry: Geometry, body: impl FnOnce(&mut Evaluator)) {
        let step = self.define(geometry, 0, body);
        self.call(&step, &[]);
    }

    /// Launches a kernel that was defined to take so many `scalars`.
    pub fn call(&mut self, step: &Step, scalars: &[i64]) {
        let mut step = step.clone();
        step.scalars = scalars.to_vec();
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
        let has_scratch = self.workspace.bytes > 0;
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
        let bytes = evaluator.reserved_bytes() as i64;
        debug_assert!(bytes <= self.gpu.most_shared_bytes);
        declare_shared(Cursor::before(function), &shared, evaluator.reserved_bytes());
        self.shared_bytes = self.shared_bytes.max(evaluator.reserved_bytes());
        self.graph = evaluator.graph;

        let shared_bytes = if bytes > self.gpu.shared_bytes { bytes } else { 0 };
        Step {
            kernel,
            dispatch: Dispatch {
                shared_bytes,
                ..Dispatch::linear(geometry.blocks, geometry.threads)
            },
            scalars: Vec::new(),
            has_scratch,
            nanos: 0.0,
        }
    }

    /// Runs `emit`, whose launches are to take so long together.
    pub fn timed(&mut self, nanos: f64, emit: impl FnOnce(&mut Self)) {
        let first = self.steps.len();
        emit(self);
        let each = nanos / (self.steps.len() - first) as f64;
        self.steps[first..].iter_mut().for_each(|step| step.nanos = each);
    }

    pub fn finish(self, flops: i64) -> Summary {
        let Self { steps, workspace, shared_bytes, .. } = self;
        Summary { steps, scratch_bytes: workspace.bytes, shared_bytes, flops }
    }
}

pub fn features(gpu: GpuTarget) -> Features {
    Features {
        vector_bytes: 16,
        ieee_extrema: true,
        fma: true,
        rounding: true,
        half_conversion: true,
        gpu: true,
        alters_nans: gpu.alters_nans,
        // Both came with the same generation of cards.
        bfloat_conversion: gpu.matrix_unit == Some(MatrixUnit::Mma),
        ..Features::default()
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
