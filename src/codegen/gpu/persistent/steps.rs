//! The fusions and the copies of a program. Each ends with a barrier.

use itertools::{Itertools, chain};
use rustc_hash::FxHashMap;

use crate::codegen::element::stored_type;
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::codegen::gpu::parts::Part;
use crate::codegen::gpu::thread::id;
use crate::codegen::gpu::{Step, Summary};
use crate::codegen::schedule::gpu::VECTOR_BYTES;
use crate::ir::buffers::unviewed;
use crate::ir::{Attr, Mapping, Op, Value};
use crate::types::ElementType::{I32, U8};
use crate::types::{Result, invalid};

pub struct Steps<'e> {
    pub emitter: &'e Emitter,
    pub threads: i64,
    /// The address of each buffer that is no view.
    pub places: Mapping,
    pub scratch: Option<Value>,
    /// The shared memory, whose start each fusion has for itself while it runs.
    pub shared: Attr,
    /// The kernels of the fusions.
    pub parts: FxHashMap<String, Part>,
    pub fusions: FxHashMap<Op, Summary>,
}

impl<'e> Steps<'e> {
    pub fn fusion(&self, op: Op) -> Result<()> {
        self.fusions[&op].steps.iter().try_for_each(|step| self.step(op, step))
    }

    pub fn address(&self, buffer: Value) -> Result<Pointer<'e>> {
        let (base, offset) = unviewed(buffer);
        let place = self.places.get(&base).ok_or_else(|| invalid!("a buffer has no place"))?;
        Ok(Pointer::new(self.emitter, *place).aligned(VECTOR_BYTES).plus(offset as i64, U8))
    }

    pub fn barrier(&self) {
        if self.threads > 1 {
            self.emitter.cursor().create("gpu.barrier", &[], &[], &[], &[]);
        }
    }

    /// Runs `body` for every `step`th number from `first` on that is less than `end`.
    fn count(&self, first: Lanes<'e>, end: i64, step: i64, body: impl FnOnce(Lanes<'e>)) {
        if end <= step {
            return first.lt(end).when(|| body(first));
        }
        Lanes::repeat(
            [first],
            |[at]| at.lt(end),
            |[at]| {
                body(at);
                [at + step]
            },
        );
    }

    /// Does what one launch of the kernel `op` would.
    fn step(&self, op: Op, step: &Step) -> Result<()> {
        let (part, blocks) = (self.parts[&step.kernel], step.dispatch.grid[0]);
        let buffers: Vec<_> = op.operands().into_iter().map(|it| self.address(it)).try_collect()?;
        let scratch = self.scratch.filter(|_| step.has_scratch);
        let arguments = chain(buffers.into_iter().map(Pointer::value), scratch).collect_vec();
        let run_block = |block| {
            part.inline(&arguments, [block, id(self.emitter, "gpu.thread_id")], self.shared);
            if part.shared.is_some() && blocks > 1 {
                self.barrier();
            }
        };
        match self.emitter.int(I32, 0) {
            only if blocks == 1 => run_block(only),
            first => self.count(first, blocks, 1, run_block),
        }
        self.barrier();
        Ok(())
    }

    pub fn copy(&self, source: Value, target: Value) -> Result<()> {
        let (ty, bytes) = (stored_type(source.shape().element()), source.shape().bytes());
        // Registers are best copied as they are used.
        let widest = 1 << (bytes | VECTOR_BYTES).trailing_zeros();
        let width = if self.threads == 1 { ty.bytes() } else { widest };
        let (source, target, count) =
            (self.address(source)?, self.address(target)?, (bytes / width) as i64);
        let copy = |at| {
            let [from, to] = [source, target].map(|start| start.elements(at, width, 1));
            to.store(from.load(ty, width / ty.bytes()));
        };
        match self.threads {
            1 => (0..count).for_each(|at| copy(self.emitter.int(I32, at))),
            _ => self.count(id(self.emitter, "gpu.thread_id"), count, self.threads, copy),
        }
        self.barrier();
        Ok(())
    }
}
