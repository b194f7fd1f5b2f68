//! Copies from global to shared memory that go on while their thread does.

use super::thread::Evaluator;
use crate::codegen::graph::Access;
use crate::codegen::schedule::gpu::VECTOR_BYTES;
use crate::ir::{Type, Value};
use crate::types::ElementType::{self, I32};

impl Evaluator<'_> {
    /// Starts to copy an aligned vector of `count` elements, or zeros where the source's guard fails.
    pub fn copy_async(&mut self, target: &Access, source: &Access, ty: ElementType, count: i64) {
        let (emitter, bytes) = (self.emitter, count * ty.bytes() as i64);
        let [to, from] = [target, source].map(|it| self.address(it.memory, ty, &it.offset, 0));
        let holds = self.condition(&source.guard, 0);
        let from = holds.map_or(from, |holds| from.only_if(holds, self.base(source.memory)));
        let global = Type::parse(emitter.context(), "!llvm.ptr<1>").expect("it is a type");
        let mut operands = vec![
            to.value(),
            emitter.cursor().value("llvm.addrspacecast", &[from.value()], global, &[]),
        ];
        operands.extend(holds.map(|holds| holds.select(emitter.int(I32, bytes), 0).value()));
        // Only whole vectors can go past the first cache, which would keep them for nothing.
        let cache = if bytes == VECTOR_BYTES as i64 { "cg" } else { "ca" };
        let sized = if holds.is_some() { ".s" } else { "" };
        self.copy_instruction(&format!("{cache}.shared.global.{bytes}{sized}"), &operands);
    }

    /// Makes a group of the copies that have been started since the last.
    pub fn commit_copies(&self) {
        self.copy_instruction("commit.group", &[]);
    }

    /// Waits for all groups of this thread but so many of the latest.
    pub fn wait_for_copies(&self, pending: i64) {
        self.copy_instruction("wait.group", &[self.emitter.int(I32, pending).value()]);
    }

    fn copy_instruction(&self, name: &str, operands: &[Value]) {
        self.emitter.cursor().intrinsic(&format!("llvm.nvvm.cp.async.{name}"), operands, &[]);
    }
}
