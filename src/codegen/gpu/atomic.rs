//! Updates of memory that other threads may be updating too.

use itertools::izip;

use super::thread::Evaluator;
use crate::codegen::element::{self, Element, stored_type};
use crate::codegen::emit::{Lanes, Pointer};
use crate::codegen::graph::Access;
use crate::codegen::schedule::target::InstructionSet;
use crate::ir::ops::Elementwise;
use crate::ir::{Attr, Type};
use crate::types::ElementType::{self, *};

/// LLVM's number for the ordering that makes an access atomic and promises nothing else.
const MONOTONIC: i64 = 2;

/// LLVM's number for the `atomicrmw` that does `op` on a part of `ty`, if there is one.
fn instruction(op: Elementwise, ty: ElementType) -> Option<i64> {
    use Elementwise::*;
    Some(match (op, ty.real()) {
        (Add, F32 | F64) => 11,
        (_, ty) if !matches!(ty, I32 | I64 | U32 | U64) => return None,
        (Add, _) => 1,
        (And, _) => 3,
        (Or, _) => 5,
        (Xor, _) => 6,
        (Maximum, I32 | I64) => 7,
        (Minimum, I32 | I64) => 8,
        (Maximum, _) => 9,
        (Minimum, _) => 10,
        _ => return None,
    })
}

impl<'e> Evaluator<'e> {
    /// Combines the scalar `value` into the element at `access`, whatever its guard says.
    pub fn update_atomically(&mut self, access: &Access, op: Elementwise, value: Element<'e>) {
        let ty = value.ty();
        let address = self.address(access.memory, ty, &access.offset, 0);
        let Some(instruction) = instruction(op, ty) else {
            return self.update_by_swapping(
                address,
                |old| element::apply(op, &[old, value], ty),
                ty,
            );
        };
        let context = self.emitter.context();
        let attributes = [
            ("bin_op", Attr::i64(context, instruction)),
            ("ordering", Attr::i64(context, MONOTONIC)),
            self.whole_device(),
        ];
        for (at, part) in izip!(0.., value.encode()) {
            let operands = [address.plus(at, part.ty()).value(), part.value()];
            self.emitter.cursor().value(
                "llvm.atomicrmw",
                &operands,
                part.value().ty(),
                &attributes,
            );
        }
    }

    /// Tries to replace an element by its update until no other thread has come between.
    fn update_by_swapping(
        &self,
        address: Pointer<'e>,
        update: impl FnOnce(Element<'e>) -> Element<'e>,
        ty: ElementType,
    ) {
        // A first guess, which the first swap corrects.
        let guess = self.emitter.int(stored_type(ty), 0).unsigned();
        let goes_on = |[_, is_done]: [Lanes<'e>; 2]| !is_done;
        Lanes::repeat([guess, self.emitter.int(Bool, 0)], goes_on, |[expected, _]| {
            let new = update(Element::decode(ty, [expected])).encode()[0].unsigned();
            let found = self.compare_and_swap(address, expected, new);
            [found, found.eq(expected)]
        });
    }

    /// Stores `new` if the memory holds `expected`, and gives what it held.
    fn compare_and_swap(
        &self,
        address: Pointer<'e>,
        expected: Lanes<'e>,
        new: Lanes<'e>,
    ) -> Lanes<'e> {
        let (cursor, context) = (self.emitter.cursor(), self.emitter.context());
        let ty = expected.value().ty();
        let pair = Type::parse(context, &format!("!llvm.struct<({ty}, i1)>"));
        let attributes = [
            ("success_ordering", Attr::i64(context, MONOTONIC)),
            ("failure_ordering", Attr::i64(context, MONOTONIC)),
            self.whole_device(),
        ];
        let operands = [address.value(), expected.value(), new.value()];
        let pair =
            cursor.value("llvm.cmpxchg", &operands, pair.expect("it is a type"), &attributes);
        let first = [("position", Attr::i64s(context, &[0]))];
        expected.with_value(cursor.value("llvm.extractvalue", &[pair], ty, &first))
    }

    /// Says that the threads of this device are the only ones to look.
    fn whole_device(&self) -> (&'static str, Attr) {
        let scope = match self.processor.gpu.instructions {
            InstructionSet::Ptx => "device",
            InstructionSet::Amdgcn => "agent",
            InstructionSet::Emulated => "",
        };
        ("syncscope", Attr::string(self.emitter.context(), scope))
    }
}
