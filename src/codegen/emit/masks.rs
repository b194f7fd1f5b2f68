//! Gives masks the forms for which LLVM writes good code on a CPU.

use std::ops::Range;

use itertools::Itertools;

use super::{Emitter, Features, Lanes};
use crate::ir::{Cursor, Op, Value};
use crate::types::ElementType::{self, Bool, I8};

fn is_logic(op: &Op) -> bool {
    matches!(op.name(), "arith.andi" | "arith.ori" | "arith.xori")
}

impl<'e> Lanes<'e> {
    /// Whether LLVM would take it apart into scalars where it crosses the edge of a block.
    pub(super) fn is_long_mask(self) -> bool {
        let Features { vector_bytes, avx512, gpu, .. } = self.emitter.features;
        self.ty == Bool && self.lanes > vector_bytes.max(1) && !avx512 && !gpu
    }

    /// The form in which it crosses the edge of a block: a long mask goes as the signs of bytes.
    pub fn in_transit(self) -> Self {
        // A plain extension would be cancelled against its inverse.
        if self.is_long_mask() { -self.cast(I8) } else { self }
    }

    /// The inverse of [`Lanes::in_transit`], for what was of type `ty`.
    pub fn arrived(self, ty: ElementType) -> Self {
        if self.ty == ty { self } else { self.lt(0) }
    }

    /// The same lanes, for use in another block than their own.
    pub fn carried_in(self) -> Self {
        let is_far = |op: &Op| op.block() != Some(self.emitter.cursor().block());
        match self.is_long_mask().then(|| self.value.producer().filter(is_far)).flatten() {
            Some(op) => self.emitter.at(Cursor::after(op), || self.in_transit()).arrived(Bool),
            None => self,
        }
    }

    /// A condition that comes from data, for a choice between so many `lanes`. A scalar would make
    /// that a branch, which is mispredicted unless the condition stays for a whole loop.
    pub fn unpredictable(self, lanes: usize) -> Self {
        let is_fresh = self.value.block() == Some(self.emitter.cursor().block());
        if is_fresh && !self.emitter.features.gpu { self.splat(lanes) } else { self }
    }

    /// [`Lanes::select`] for one register at a time, if the mask is made by logic. Before it joins two
    /// masks, LLVM would pack each into bytes, and afterwards unpack the result.
    pub(super) fn select_by_registers(self, then: Self, otherwise: Self) -> Option<Self> {
        let emitter = self.emitter;
        let width = emitter.features.vector_bytes / then.ty.bytes();
        if emitter.features.gpu || self.lanes <= width || width < 2 {
            return None;
        }
        self.value.producer().filter(is_logic)?;
        let register = |first: usize| {
            let lanes = first..first + width;
            let [then, otherwise] = [then, otherwise].map(|it| emitter.slice(it.value, &lanes));
            let operands = [emitter.mask_in(self.value, &lanes), then, otherwise];
            emitter.cursor().value("arith.select", &operands, then.ty(), &[])
        };
        let registers = (0..self.lanes.next_power_of_two()).step_by(width).map(register);
        let all = registers.map(|it| emitter.wrap(it, then.ty, width)).tree_reduce(Self::concat)?;
        Some(then.with_value(all.value))
    }
}

impl Emitter {
    fn slice(&self, vector: Value, lanes: &Range<usize>) -> Value {
        self.shuffle([vector; 2], lanes.clone())
    }

    /// Some `lanes` of a mask, computed anew where it is, so that the whole may go unused.
    fn mask_in(&self, mask: Value, lanes: &Range<usize>) -> Value {
        let key = (mask, lanes.clone());
        if let Some(&known) = self.masks.borrow().get(&key) {
            return known;
        }
        let is_comparison = |op: &Op| matches!(op.name(), "arith.cmpf" | "arith.cmpi");
        let Some(op) = mask.producer().filter(|op| is_logic(op) || is_comparison(op)) else {
            return self.slice(mask, lanes);
        };
        let part = self.at(Cursor::before(op), || {
            let operand = if is_logic(&op) { Self::mask_in } else { Self::slice };
            let operands = [0, 1].map(|at| operand(self, op.operand(at), lanes));
            let predicate = op.attribute("predicate").map(|it| ("predicate", it));
            let ty = mask.ty().scalar().vector_of(lanes.len());
            self.cursor().value(op.name(), &operands, ty, predicate.as_slice())
        });
        self.masks.borrow_mut().insert(key, part);
        part
    }
}
