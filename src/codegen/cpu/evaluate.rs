//! The evaluator in a CPU kernel.

use itertools::iproduct;

use crate::codegen::emit::{FloatMode, Lanes, Pointer};
use crate::codegen::evaluate::{self, Processor};
pub use crate::codegen::evaluate::{Loop, Span};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Access, Expr, Fold, Graph, Memory, Node};
pub use crate::codegen::schedule::cpu::Role;
use crate::codegen::schedule::cpu::{InnerLoops, SCRATCH_HEADER_BYTES};
use crate::codegen::schedule::{LINE_BYTES, Machine};
use crate::types::ElementType::{self, I64, U8};

pub type Evaluator<'e> = evaluate::Evaluator<'e, Core>;

/// What a kernel knows of the core that it runs on, and of its own parameters.
pub struct Core {
    pub machine: Machine,
    pub inner: InnerLoops,
    buffers: usize,
}

impl Core {
    pub fn new(machine: Machine, buffers: usize) -> Self {
        Self { machine, inner: InnerLoops::default(), buffers }
    }
}

impl<'e> Evaluator<'e> {
    /// The first task that this call of the kernel is to do, and the one after the last.
    pub fn task_range(&self) -> (Lanes<'e>, Lanes<'e>) {
        let argument = |at| self.emitter.wrap(self.entry().argument(at), I64, 1);
        (argument(2), argument(3))
    }

    pub fn tasks(&self) -> Span<'e> {
        let (begin, end) = self.task_range();
        Span::Part(begin, end)
    }

    /// The number of threads that the device has.
    pub fn threads(&mut self) -> Lanes<'e> {
        self.base(Memory::Scratch(I64.bytes())).load(I64, 1)
    }

    pub fn save_mode(&mut self) -> Option<FloatMode<'e>> {
        let room = Memory::Scratch(self.reserve(FloatMode::BYTES));
        FloatMode::save(self.emitter, self.base(room))
    }

    /// One of the numbers that the kernel is launched with.
    pub fn scalar(&self, position: usize) -> Lanes<'e> {
        let list = Pointer::new(self.emitter, self.entry().argument(0));
        list.plus((self.processor.buffers + position) as i64, I64).load(I64, 1)
    }
}

impl<'e> Processor<'e> for Core {
    const HEADER_BYTES: usize = SCRATCH_HEADER_BYTES;

    fn counter_type(&self) -> ElementType {
        I64
    }

    fn base(evaluator: &Evaluator<'e>, memory: Memory) -> Pointer<'e> {
        let argument = |at| Pointer::new(evaluator.emitter, evaluator.entry().argument(at));
        match memory {
            Memory::Buffer(position) => argument(0).entry(position),
            Memory::Workspace(start) => {
                argument(0).entry(evaluator.processor.buffers - 1).plus(start as i64, U8)
            }
            Memory::Scratch(start) => argument(1).plus(start as i64, U8),
            Memory::Shared(_) | Memory::Row(_) => unreachable!("a CPU has no such memory"),
        }
    }

    fn row(evaluator: &mut Evaluator<'e>, row: Node) -> Memory {
        let &Expr::Row(var, value) = evaluator.graph.expr(row) else { unreachable!("it is a row") };
        Memory::Scratch(evaluator.keep_row(row, |this, start| {
            let store = this.graph.store(Memory::Scratch(start), var.into(), value);
            let role = this.processor.inner.get(&var).map_or(Role::Plain, |it| it.role);
            this.each(&[Loop::whole(var, role)], &mut |this| this.write(&[store]));
        }))
    }

    fn lanes_for(&self, fold: &Fold) -> Option<(Var, usize)> {
        fold.vars.iter().find_map(|&var| Some((var, self.inner.get(&var)?.lanes()? as usize)))
    }

    fn rows_for(&self, var: Var) -> Option<i64> {
        let own = self.inner.get(&var)?;
        own.lanes().is_none().then(|| own.role.step())
    }

    fn ahead_of(
        &self,
        graph: &mut Graph,
        fold: &Fold,
        rows: Option<(Var, usize)>,
        along: Var,
    ) -> Vec<Node> {
        let (own, mut loads) = (self.inner[&along], Vec::new());
        let Some(lead) = own.prefetch_bytes else { return loads };
        for node in graph.streams(fold, along) {
            let (Some(access), ty) = (graph.expr(node).access().cloned(), graph.ty(node)) else {
                continue;
            };
            let (Access { memory, offset, .. }, bytes) = (access, ty.bytes() as i64);
            let (pitch, count) =
                rows.map_or((0, 1), |(var, count)| (offset.weight(var), count as i64));
            let lines = (0..own.role.step()).step_by((LINE_BYTES / bytes) as usize);
            for (row, line) in iproduct!(0..count, lines) {
                let offset = offset.clone() + (lead / bytes + row * pitch + line);
                loads.push(graph.add(Expr::Load(Access::new(memory, offset)), ty));
            }
        }
        loads
    }
}
