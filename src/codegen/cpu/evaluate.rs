//! The evaluator in a CPU kernel, whose function takes the array of its buffers, its scratch memory
//! and a range of tasks.

use super::lanes::Machine;
use super::streams;
use crate::codegen::emit::Pointer;
use crate::codegen::evaluate::{self, Processor};
pub use crate::codegen::evaluate::{Loop, Role, Span};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Expr, Fold, Graph, Memory, Node};
use crate::types::ElementType::{self, I64, U8};

pub type Evaluator<'e> = evaluate::Evaluator<'e, Machine>;

impl<'e> Evaluator<'e> {
    /// The tasks that this call of the kernel is to do.
    pub fn tasks(&self) -> Span<'e> {
        let argument = |at| self.emitter.wrap(self.entry().argument(at), I64, 1);
        Span::Part(argument(2), argument(3))
    }
}

impl<'e> Processor<'e> for Machine {
    /// Where a kernel can note what the rest of its scratch memory holds.
    const HEADER_BYTES: usize = 64;

    fn counter_type(&self) -> ElementType {
        I64
    }

    fn base(evaluator: &Evaluator<'e>, memory: Memory) -> Pointer<'e> {
        let argument = |at| Pointer::new(evaluator.emitter, evaluator.entry().argument(at));
        match memory {
            Memory::Buffer(position) => argument(0).entry(position),
            Memory::Scratch(start) => argument(1).plus(start as i64, U8),
            Memory::Shared(_) | Memory::Row(_) => unreachable!("a CPU has no such memory"),
        }
    }

    fn row(evaluator: &mut Evaluator<'e>, row: Node) -> Memory {
        let &Expr::Row(var, value) = evaluator.graph.expr(row) else { unreachable!("it is a row") };
        Memory::Scratch(evaluator.keep_row(row, |this, start| {
            let store = this.graph.store(Memory::Scratch(start), var.into(), value);
            let tiling = this.machine.tiling(&this.graph, &[var], &[store]);
            let role = tiling.first().map_or(Role::Plain, |&(_, role)| role);
            this.each(&[Loop::whole(var, role)], &mut |this| this.write(&[store]));
        }))
    }

    fn lanes_for(&self, graph: &Graph, fold: &Fold, rows: usize) -> Option<(Var, usize)> {
        self.fold_lanes(graph, fold, rows)
    }

    fn ahead_of(
        &self,
        graph: &mut Graph,
        fold: &Fold,
        rows: (Var, usize),
        lanes: (Var, usize),
    ) -> Vec<Node> {
        streams::ahead(graph, *self, fold, rows, lanes)
    }
}
