//! The fusions and the copies of a program. Each ends with a barrier.

use itertools::{Itertools, chain, izip};
use rustc_hash::FxHashMap;

use crate::codegen::element::stored_type;
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::codegen::gpu::thread::id;
use crate::codegen::gpu::{Step, Summary};
use crate::ir::buffers::unviewed;
use crate::ir::{Attr, Block, Mapping, Op, Type, Value};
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
    pub parts: Block,
    pub fusions: FxHashMap<Op, Summary>,
}

impl<'e> Steps<'e> {
    pub fn fusion(&self, op: Op) -> Result<()> {
        self.fusions[&op].steps.iter().try_for_each(|step| self.step(op, step))
    }

    pub fn address(&self, buffer: Value) -> Result<Pointer<'e>> {
        let (base, offset) = unviewed(buffer);
        let place = self.places.get(&base).ok_or_else(|| invalid!("a buffer has no place"))?;
        Ok(Pointer::new(self.emitter, *place).plus(offset as i64, U8))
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
        let name = Attr::string(op.context(), &step.kernel);
        let part = self.parts.ops().into_iter().find(|it| it.attribute("sym_name") == Some(name));
        let part = part.expect("a step's kernel is defined");
        let buffers: Vec<_> = op.operands().into_iter().map(|it| self.address(it)).try_collect()?;
        let scratch = self.scratch.filter(|_| step.has_scratch);
        let arguments = chain(buffers.into_iter().map(Pointer::value), scratch);
        izip!(part.region(0).arguments(), arguments)
            .for_each(|(old, new)| old.replace_uses_with(new));

        let (blocks, ops) = (step.dispatch.grid[0], part.nested());
        let shares = ops.iter().any(|op| op.is("llvm.mlir.addressof"));
        let run_block = |block: Lanes<'e>| {
            let cursor = self.emitter.cursor();
            let block =
                cursor.value("arith.index_cast", &[block.value()], Type::index(op.context()), &[]);
            part.region(0).ops().into_iter().dropping_back(1).for_each(|op| _ = cursor.take(op));
            for op in ops {
                match op.name() {
                    "gpu.block_id" => op.replace_with(&[block]),
                    "llvm.mlir.addressof" => op.set_attribute("global_name", self.shared),
                    _ => {}
                }
            }
            if shares && blocks > 1 {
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
        let ty = stored_type(source.shape().element());
        let count = (source.shape().bytes() / ty.bytes()) as i64;
        let (source, target) = (self.address(source)?, self.address(target)?);
        let copy = |at| target.offset(at, ty).store(source.offset(at, ty).load(ty, 1));
        match self.threads {
            1 => (0..count).for_each(|at| copy(self.emitter.int(I32, at))),
            _ => self.count(id(self.emitter, "gpu.thread_id"), count, self.threads, copy),
        }
        self.barrier();
        Ok(())
    }
}
