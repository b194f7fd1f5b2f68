//! A part of a thread's scratch memory that holds one block of a larger array.

use super::evaluate::Evaluator;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Memory};

/// Its offsets are in terms of the kernel's own variables, plus an origin that is bound so that the
/// current block starts at zero.
pub struct Scratch {
    pub access: Access,
    pub origin: Var,
}

impl Scratch {
    pub fn new(evaluator: &mut Evaluator, bytes: i64, offset: Index) -> Self {
        let origin = evaluator.graph.var(2);
        Self::sharing(origin, evaluator, bytes, offset)
    }

    /// One whose blocks start wherever those of others with the same `origin` do.
    pub fn sharing(origin: Var, evaluator: &mut Evaluator, bytes: i64, offset: Index) -> Self {
        let memory = Memory::Scratch(evaluator.reserve(bytes as usize));
        Self { access: Access::new(memory, offset + origin), origin }
    }
}
