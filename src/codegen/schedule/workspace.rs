//! Memory through which the launches of one fusion hand results to each other.

use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Graph, Memory, Node, volume};
use crate::types::{ALIGNMENT, ElementType};

#[derive(Clone, Copy, Debug, Default)]
pub struct Workspace {
    pub bytes: usize,
    /// Whether it lies in a thread's scratch memory, and so serves the steps of one task.
    pub is_private: bool,
}

impl Workspace {
    /// Sets aside room for `count` elements.
    pub fn reserve(&mut self, count: i64, ty: ElementType) -> Memory {
        let (start, bytes) = (self.bytes, (count as usize).saturating_mul(ty.bytes()));
        self.bytes =
            start.saturating_add(bytes.min(isize::MAX as usize).next_multiple_of(ALIGNMENT));
        if self.is_private { Memory::Scratch(start) } else { Memory::Workspace(start) }
    }

    /// Stores of `values` in new room at each point of `vars`, and the loads of them from there.
    pub fn carry(
        &mut self,
        graph: &mut Graph,
        vars: &[Var],
        values: &[Node],
    ) -> (Vec<Node>, Vec<Node>) {
        let carry = |&value: &Node| {
            let ty = graph.ty(value);
            let memory = self.reserve(volume(vars), ty);
            let load = graph.add(Expr::Load(Access::new(memory, Index::over(vars))), ty);
            (graph.store(memory, Index::over(vars), value), load)
        };
        values.iter().map(carry).unzip()
    }
}
