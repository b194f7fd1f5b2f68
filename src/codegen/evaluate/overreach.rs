//! Loads that reach beyond the elements that they need, and yet stay within their array.

use itertools::Itertools;

use super::access::part_count;
use super::{Evaluator, Processor};
use crate::codegen::element::{Element, stored_type};
use crate::codegen::emit::{GROUP_BYTES, Lanes, Pointer};
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Access, Memory};
use crate::types::ElementType;

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// Loads each lane with the elements beside it, and transposes these groups. The loads of those
    /// neighbours, as in a short sum along rows, then come to the same instructions.
    pub(super) fn load_with_neighbours(
        &mut self,
        access: &Access,
        ty: ElementType,
        row: usize,
    ) -> Option<Element<'e>> {
        let (var, lanes) = self.lanes(access.offset.vars())?;
        let stride = access.offset.stride(var).filter(|&stride| stride >= 4)?;
        let is_word = matches!(ty.bits(), 32 | 64) && !ty.is_complex();
        if !is_word || !access.guard.always_holds() || self.emitter.features().gpu {
            return None;
        }
        let (offset, side) = (self.pinned(&access.offset, row), (GROUP_BYTES / ty.bytes()) as i64);
        let place = offset.constant().rem_euclid(stride);
        let member = place - (place / side * side).min(stride - side);
        let start = offset - member;
        let length = self.graph.length(access.memory, ty)?;
        if (lanes as i64) < side || start.least() < 0 || start.most() + side > length {
            return None;
        }
        let first = self.address(access.memory, ty, &start, row);
        let group = |lane| first.plus(lane * stride, ty).load(ty, side as usize);
        let groups = (0..lanes as i64).map(group).collect_vec();
        Some(Element::decode(ty, [Lanes::column(&groups, member as usize)]))
    }

    /// The parts of elements of `ty` from `offset` on, which is at `address`. Only those in `mask`
    /// need exist.
    pub(super) fn load_masked(
        &mut self,
        (memory, offset): (Memory, &Index),
        mut address: Pointer<'e>,
        ty: ElementType,
        mask: Lanes<'e>,
    ) -> Lanes<'e> {
        let (stored, lanes) = (stored_type(ty), mask.lanes() as i64);
        let base = self.base(memory);
        let Some(length) = self.graph.length(memory, stored) else {
            return address.load_masked(stored, mask);
        };
        let position = |at: Pointer<'e>| at.bytes_from(base) >> i64::from(stored.bytes().ilog2());
        // Even with no lane to load, a page that does not exist costs hundreds of cycles.
        let parts = part_count(ty) as i64;
        if offset.least() * parts + lanes <= 0 || offset.most() * parts >= length {
            let first = position(address);
            address = address.only_if(first.gt(-lanes) & first.lt(length), base);
        }
        if self.emitter.features().masks_loads_of(stored) {
            return address.load_masked(stored, mask);
        }

        // At the two ends of the array, what lies within it is first copied to the stack.
        let (first, room) =
            (position(address), Pointer::on_stack(self.emitter, stored, mask.lanes()));
        let is_beyond = first.lt(0) | first.gt(length - lanes);
        self.when(is_beyond, |this| {
            this.count((this.number(0), this.number(lanes), 1), |_, lane| {
                let nearest = (first + lane).max(0).min(length - 1);
                room.offset(lane, stored).store(base.offset(nearest, stored).load(stored, 1));
            });
        });
        room.only_if(is_beyond, address).load(stored, mask.lanes())
    }
}
