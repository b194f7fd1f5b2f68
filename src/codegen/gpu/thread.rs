//! The evaluator in one thread of a GPU, and how the thread talks to the others of its block.

use itertools::Itertools;

use crate::codegen::element::Element;
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::codegen::evaluate::{self, Processor};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Expr, Graph, Memory, Node};
use crate::codegen::schedule::gpu::VECTOR_BYTES;
use crate::codegen::schedule::target::{GpuTarget, InstructionSet};
use crate::ir::{Attr, Cursor, Type, Value};
use crate::types::ElementType::{self, Bool, I32, I64, U8, U32, U64};

/// What loads may take of a thread's registers before they are needed.
const MOST_BYTES_AHEAD: usize = 128;

pub type Evaluator<'e> = evaluate::Evaluator<'e, Thread>;

/// A thread's place in its launch.
#[derive(Clone, Copy)]
pub struct Thread {
    pub gpu: GpuTarget,
    /// The number of the block, and that of the thread within it. Both are bound throughout.
    pub block: Var,
    pub thread: Var,
    pub(super) counter_type: ElementType,
    /// Positions among the kernel's parameters.
    pub(super) buffers: usize,
    pub(super) first_scalar: usize,
    /// The symbol of the kernel's shared memory.
    pub(super) shared: Attr,
}

/// Whose value a thread gets in a shuffle.
#[derive(Clone, Copy)]
pub enum Partner {
    /// The thread whose number differs in these bits.
    Xor(i64),
    /// The thread that comes this much earlier. One that has none in its warp gets some value.
    Up(i64),
}

impl Thread {
    pub(super) fn start(self, emitter: &Emitter, graph: Graph) -> Evaluator<'_> {
        let mut evaluator = Evaluator::new(emitter, graph, self);
        for (var, op) in [(self.block, "gpu.block_id"), (self.thread, "gpu.thread_id")] {
            let value = if var.extent > 1 { id(emitter, op) } else { emitter.int(I32, 0) };
            evaluator.assume(var, value.cast(self.counter_type));
        }
        evaluator
    }

    /// The number of the thread among those of all blocks.
    pub fn number(self) -> Index {
        Index::from(self.block) * self.thread.extent + self.thread
    }
}

/// What `gpu.thread_id` or `gpu.block_id` gives, as an i32.
pub fn id<'e>(emitter: &'e Emitter, op: &str) -> Lanes<'e> {
    let (cursor, context) = (emitter.cursor(), emitter.context());
    let x = Attr::parse(context, "#gpu<dim x>").expect("it is an attribute");
    let id = cursor.value(op, &[], Type::index(context), &[("dimension", x)]);
    emitter.wrap(cursor.value("arith.index_cast", &[id], emitter.ty(I32, 1), &[]), I32, 1)
}

/// The start of the shared memory that `symbol` names.
pub fn shared_memory(emitter: &Emitter, symbol: Attr) -> Pointer<'_> {
    let ty = Type::parse(emitter.context(), "!llvm.ptr<3>").expect("it is a type");
    let start = emitter.cursor().value("llvm.mlir.addressof", &[], ty, &[("global_name", symbol)]);
    Pointer::new(emitter, start).aligned(VECTOR_BYTES)
}

/// A plain pointer to `bytes` of the thread's own, which are aligned as a buffer is.
pub fn private_memory(cursor: Cursor, bytes: usize, instructions: InstructionSet) -> Value {
    let (context, pointer) = (cursor.context(), Type::pointer(cursor.context()));
    let one = [("value", Attr::i32(context, 1))];
    let one = cursor.value("llvm.mlir.constant", &[], Type::integer(context, 32), &one);
    let array = Type::parse(context, &format!("!llvm.array<{bytes} x i8>"));
    let attributes = [
        ("elem_type", Attr::of_type(array.expect("it is a type"))),
        ("alignment", Attr::i64(context, VECTOR_BYTES as i64)),
    ];
    let allocate = |ty| cursor.value("llvm.alloca", &[one], ty, &attributes);
    if instructions != InstructionSet::Amdgcn {
        return allocate(pointer);
    }
    let private = Type::parse(context, "!llvm.ptr<5>").expect("it is a type");
    cursor.value("llvm.addrspacecast", &[allocate(private)], pointer, &[])
}

impl<'e> Processor<'e> for Thread {
    const HEADER_BYTES: usize = 0;

    fn counter_type(&self) -> ElementType {
        self.counter_type
    }

    fn base(evaluator: &Evaluator<'e>, memory: Memory) -> Pointer<'e> {
        let (emitter, thread) = (evaluator.emitter, evaluator.processor);
        let parameter =
            |at| Pointer::new(emitter, evaluator.entry().argument(at)).aligned(VECTOR_BYTES);
        match memory {
            Memory::Buffer(position) => parameter(position),
            Memory::Workspace(start) => parameter(thread.buffers).plus(start as i64, U8),
            Memory::Shared(start) => shared_memory(emitter, thread.shared).plus(start as i64, U8),
            Memory::Scratch(_) | Memory::Row(_) => unreachable!("a GPU has no such memory"),
        }
    }

    fn row(_: &mut Evaluator<'e>, _: Node) -> Memory {
        unreachable!("a GPU keeps no rows")
    }
}

impl<'e> Evaluator<'e> {
    /// One of the numbers that the kernel is launched with, as a counter.
    pub fn scalar(&self, position: usize) -> Lanes<'e> {
        let parameter = self.entry().argument(self.processor.first_scalar + position);
        self.emitter.wrap(parameter, I64, 1).cast(self.processor.counter_type)
    }

    /// Sets aside shared memory for `count` elements.
    ///
    /// A load from it that is a node is hoisted and remembered like any other. Memory that is
    /// written more than once must be read with [`Evaluator::load`].
    pub fn shared(&mut self, count: i64, ty: ElementType) -> Memory {
        Memory::Shared(self.reserve(count as usize * ty.bytes()))
    }

    /// A variable whose `count` values are in the lanes from here on, if they are several.
    pub fn take_lanes(&mut self, count: i64) -> Option<Var> {
        let lane = (count > 1).then(|| self.graph.var(count))?;
        self.assume_lanes(lane);
        Some(lane)
    }

    /// Starts the loads that `roots` need in any case, so that they are in flight together.
    /// An assembler moves no load across the branches in a division or a square root.
    pub fn load_ahead(&mut self, roots: &[Node]) {
        let is_direct = |&node: &Node| {
            matches!(self.graph.expr(node), Expr::Load(_))
                && self.graph.expr(node).operands().is_empty()
        };
        let loads = self.graph.unconditional(roots).into_iter().filter(is_direct).collect_vec();
        let mut room = MOST_BYTES_AHEAD;
        for load in loads {
            let bytes = self.graph.ty(load).bytes() * self.lane_count(self.graph.vars(load));
            let Some(left) = room.checked_sub(bytes) else { return };
            room = left;
            self.value(load, 0);
        }
    }

    /// Waits for all threads of the block, and sees what they have written.
    pub fn barrier(&self) {
        self.emitter.cursor().create("gpu.barrier", &[], &[], &[], &[]);
    }

    /// What `values` are in another thread of the warp.
    pub fn shuffle(&self, values: &[Element<'e>], partner: Partner) -> Vec<Element<'e>> {
        let each_lane = |part: Lanes<'e>| {
            let moved = |lane| self.shuffle_scalar(part.extract(lane), partner);
            (0..part.lanes()).fold(part, |all, lane| all.insert(lane, moved(lane)))
        };
        values.iter().map(|value| value.map_parts(each_lane)).collect_vec()
    }

    fn shuffle_scalar(&self, value: Lanes<'e>, partner: Partner) -> Lanes<'e> {
        let word = |bits: Lanes<'e>| self.shuffle_word(bits.cast(U32), partner);
        match value.ty().bits() {
            64 => {
                let bits = value.unsigned();
                (word(bits >> 32).cast(U64) << 32 | word(bits).cast(U64)).bitcast(value.ty())
            }
            32 => word(value.unsigned()).bitcast(value.ty()),
            _ => word(value).cast(value.ty()),
        }
    }

    fn shuffle_word(&self, word: Lanes<'e>, partner: Partner) -> Lanes<'e> {
        let (mode, distance) = match partner {
            Partner::Xor(bits) => ("#gpu<shuffle_mode xor>", bits),
            Partner::Up(distance) => ("#gpu<shuffle_mode up>", distance),
        };
        let emitter = self.emitter;
        let mode = Attr::parse(emitter.context(), mode).expect("it is an attribute");
        let [distance, width] = [distance, self.processor.gpu.warp].map(|it| emitter.int(I32, it));
        let operands = [word, distance, width].map(Lanes::value);
        let results = [emitter.ty(I32, 1), emitter.ty(Bool, 1)];
        let op =
            emitter.cursor().create("gpu.shuffle", &operands, &results, &[("mode", mode)], &[]);
        word.with_value(op.result(0))
    }
}
