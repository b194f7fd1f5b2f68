//! Loops and branches of the host program.

use itertools::Itertools;

use super::function::Function;
use crate::artifact::abi::{self, offset};
use crate::ir::{Attr, Op, Value};
use crate::types::Result;

impl Function<'_> {
    pub fn repeat(&mut self, op: Op) -> Result<()> {
        let (condition, body) = (op.region(0), op.region(1));
        let homes: Vec<_> = op.operands().into_iter().map(|it| self.address(it)).try_collect()?;
        let sizes = op.attribute("rings").and_then(Attr::as_i64s).unwrap_or_default();
        let ring = |end: &mut usize, size: i64| {
            *end += size as usize;
            Some(*end - size as usize..*end)
        };
        let rings = sizes.into_iter().scan(0, ring).collect_vec();

        let (done, trip, head) =
            (self.new_block(0), self.new_block(0), self.new_block(homes.len()));
        let current = head.arguments();
        for region in [condition, body] {
            self.addresses.extend(region.arguments().into_iter().zip(current.iter().copied()));
        }
        self.llvm.jump((head, &homes));
        self.move_to(head);
        self.block(condition)?;
        let (predicate, llvm) = (self.readable(condition.yielded()[0])?, self.llvm);
        let holds = llvm.differs(llvm.load(llvm.integer(8), predicate), llvm.constant(8, 0));
        llvm.branch(holds, (trip, &[]), (done, &[]));

        self.move_to(trip);
        self.block(body)?;
        self.poll();
        let next = rings.iter().flat_map(|ring| rotated(&current[ring.clone()])).collect_vec();
        self.llvm.jump((head, &next));

        self.move_to(done);
        for ring in rings {
            self.realign(&current[ring.clone()], homes[ring.start], op.operand(ring.start));
        }
        Ok(())
    }

    fn poll(&mut self) {
        let llvm = self.llvm;
        let flag = llvm.load_relaxed(llvm.field(self.context, offset::CANCEL));
        let status = llvm.constant(32, abi::CANCELLED.into());
        self.stop_if(llvm.differs(flag, llvm.constant(8, 0)), status);
    }

    /// Turns a ring on, with its contents copied along, until its first buffer is `home` again.
    fn realign(&mut self, ring: &[Value], home: Value, buffer: Value) {
        let (done, turn, head) = (self.new_block(0), self.new_block(0), self.new_block(ring.len()));
        let current = head.arguments();
        self.llvm.jump((head, ring));
        self.move_to(head);
        self.llvm.branch(self.llvm.differs(current[0], home), (turn, &[]), (done, &[]));
        self.move_to(turn);
        for (&ahead, &behind) in current.iter().tuple_windows() {
            self.copy([buffer; 2], [ahead, behind]);
        }
        self.llvm.jump((head, &rotated(&current)));
        self.move_to(done);
    }

    pub fn choose(&mut self, op: Op) -> Result<()> {
        let index = self.readable(op.operand(0))?;
        let (branches, done) = (op.regions(), self.new_block(0));
        let mut blocks = branches.iter().map(|_| self.new_block(0)).collect_vec();
        blocks.reverse();
        self.llvm.switch(self.llvm.load(self.llvm.integer(32), index), &blocks);
        for (branch, block) in branches.into_iter().zip(blocks) {
            self.move_to(block);
            self.block(branch)?;
            self.llvm.jump((done, &[]));
        }
        self.move_to(done);
        Ok(())
    }
}

fn rotated(ring: &[Value]) -> Vec<Value> {
    let mut ring = ring.to_vec();
    ring.rotate_right(1);
    ring
}
