//! Choices by masks that span several registers.
//!
//! Before it joins two such masks, LLVM packs each into bytes, and afterwards it unpacks the result.
//! So a mask that is made by logic is made again for each register, and the wide one goes unused.

use std::ops::Range;

use itertools::Itertools;

use super::{Emitter, Lanes};
use crate::ir::{Cursor, Op, Value};

fn is_logic(op: &Op) -> bool {
    matches!(op.name(), "arith.andi" | "arith.ori" | "arith.xori")
}

impl<'e> Lanes<'e> {
    /// [`Lanes::select`] for one register at a time, if that is the faster.
    pub(super) fn select_by_registers(self, then: Self, otherwise: Self) -> Option<Self> {
        let emitter = self.emitter;
        let width = emitter.features.vector_bytes / then.ty.bytes().max(4);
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

    /// Some `lanes` of a mask, which are computed where it is.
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
