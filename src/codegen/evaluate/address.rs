//! The code for indices, guards and addresses.

use std::ops::{Add, BitAnd};

use itertools::Itertools;

use super::{Evaluator, Processor};
use crate::codegen::emit::{Lanes, Pointer};
use crate::codegen::graph::index::{Atom, Data, Index, Var};
use crate::codegen::graph::{Bound, Guard, Memory};
use crate::types::ElementClass;
use crate::types::ElementType::{self, I32, I64, U8, U64};

/// The type for lanes of values in this range. Narrow lanes are much the faster.
fn lane_type(least: i64, most: i64) -> ElementType {
    const LIMIT: i64 = 1 << 30;
    if -LIMIT < least && most < LIMIT { I32 } else { I64 }
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// The value of `var` in the first row and lane of the current tile.
    pub fn binding(&self, var: Var) -> Lanes<'e> {
        let mut bindings = self.scopes.iter().rev().flat_map(|scope| &scope.bindings);
        bindings.find(|(bound, _)| *bound == var).expect("a variable is bound where it is read").1
    }

    /// The type of an index in this range.
    fn index_type(&self, least: i64, most: i64, has_lanes: bool) -> ElementType {
        if has_lanes || self.emitter.features().gpu { lane_type(least, most) } else { I64 }
    }

    fn is_in_lanes(&self, atom: &Atom) -> bool {
        self.lanes(atom.vars()).is_some()
    }

    /// `index` in one row, with the row's own distance from the first moved into the constant.
    fn in_row(&self, index: &Index, row: usize) -> Index {
        index.clone() + self.scope().rows.map_or(0, |(var, _)| index.weight(var) * row as i64)
    }

    /// `index` in one row, with the variables whose values are known moved into the constant.
    pub(super) fn pinned(&self, index: &Index, row: usize) -> Index {
        let known = |(atom, weight): &(Atom, i64)| match *atom {
            Atom::Var(var) if !self.is_in_lanes(atom) => {
                let distance = self.in_row(&var.into(), row).constant();
                Some((Index::from(var) - (self.binding(var).as_int()? + distance)) * *weight)
            }
            _ => None,
        };
        index.clone() - index.terms().iter().filter_map(known).sum::<Index>()
    }

    /// The value of `index` in one row: a scalar, or a vector if it depends on the lanes' variable.
    pub fn index(&mut self, index: &Index, row: usize) -> Lanes<'e> {
        let lanes = self.lanes(index.vars());
        let [scalar, ty] = [false, lanes.is_some()]
            .map(|has_lanes| self.index_type(index.least(), index.most(), has_lanes));
        let mut uniform = self.emitter.int(scalar, self.in_row(index, row).constant());
        let mut varying = Vec::new();
        for (atom, weight) in index.terms() {
            let value = self.atom(atom, row);
            if value.lanes() > 1 {
                varying.push(value.cast(ty) * *weight);
                continue;
            }
            uniform = match value.as_int().zip(uniform.as_int()) {
                Some((value, sum)) => self.emitter.int(scalar, sum + value * weight),
                None => uniform + value.cast(scalar) * *weight,
            };
            if let Some((_, count)) = lanes.filter(|_| self.is_in_lanes(atom)) {
                let steps: Vec<_> = (0..count as i64).map(|lane| lane * weight).collect();
                varying.push(self.emitter.ints(ty, &steps));
            }
        }
        varying.into_iter().fold(uniform.cast(ty), |sum, term| term + sum)
    }

    /// A variable's value in the first row and lane, or another atom's value in all lanes of `row`.
    fn atom(&mut self, atom: &Atom, row: usize) -> Lanes<'e> {
        let emit = |this: &mut Self, row| match atom {
            Atom::Var(var) => this.binding(*var),
            Atom::Data(data) => this.clamp(data, row),
            Atom::Div(index, by) | Atom::Rem(index, by) => {
                debug_assert!(index.least() >= 0, "whole multiples were taken out of the dividend");
                let dividend = this.index(index, row);
                let (ty, unsigned) = (dividend.ty(), dividend.unsigned());
                (if matches!(atom, Atom::Div(..)) { unsigned / *by } else { unsigned % *by })
                    .cast(ty)
            }
        };
        self.hoisted(atom.vars(), |scope| &mut scope.atoms, (atom.clone(), row), emit)
    }

    fn clamp(&mut self, data: &Data, row: usize) -> Lanes<'e> {
        // A node that depends on the lanes may still come out as one scalar for all of them.
        let value = self.value(data.node, row).part().splat(self.lane_count(&data.vars));
        let ty = self.index_type(data.min, data.max, value.lanes() > 1);
        match value.ty().class() {
            ElementClass::Signed => {
                value.cast(value.ty().max(ty)).max(data.min).min(data.max).cast(ty)
            }
            _ => value.cast(U64).min(data.max.max(0)).cast(ty),
        }
    }

    /// Where `guard` holds in one row; nothing if it always does.
    pub fn condition(&mut self, guard: &Guard, row: usize) -> Option<Lanes<'e>> {
        let mut holds = |bound: &Bound| {
            let bound = &self.for_all_lanes(bound).unwrap_or_else(|| bound.clone());
            let emit = |this: &mut Self, row| {
                let position = this.index(&bound.index, row).unsigned();
                position.lt(bound.size.min(bound.index.most() + 1))
            };
            self.hoisted(bound.index.vars(), |scope| &mut scope.bounds, (bound.clone(), row), emit)
                .carried_in()
        };
        guard.bounds().iter().map(&mut holds).reduce(BitAnd::bitand)
    }

    /// The same bound without the lanes, if all are in one vector that it never cuts through.
    fn for_all_lanes(&self, bound: &Bound) -> Option<Bound> {
        let (lane, count) =
            self.lanes(bound.index.vars()).filter(|_| self.emitter.features().gpu)?;
        let index = bound.index.clone() - Index::from(lane);
        let weights = index.terms().iter().map(|(_, weight)| *weight);
        let is_aligned =
            weights.chain([index.constant(), bound.size]).all(|it| it % lane.extent == 0);
        let is_whole = lane.extent == count as i64 && !index.vars().contains(&lane);
        (is_aligned && is_whole).then_some(Bound { index, size: bound.size })
    }

    /// The start of `memory`.
    pub fn base(&mut self, memory: Memory) -> Pointer<'e> {
        self.address(memory, U8, &0.into(), 0)
    }

    /// The address of the element in the first lane of `row`. Other lanes must be at a fixed stride.
    pub fn address(
        &mut self,
        memory: Memory,
        ty: ElementType,
        offset: &Index,
        row: usize,
    ) -> Pointer<'e> {
        let memory = match memory {
            Memory::Row(node) => M::row(self, node),
            other => other,
        };
        let variable = offset.clone() - offset.constant();
        let bytes = self.in_row(offset, row).constant() * ty.bytes() as i64;
        if self.emitter.features().gpu {
            return self.whole_address(memory, ty, &variable, row).plus(bytes, U8);
        }
        self.partial_address(memory, ty, variable, row).plus(bytes, U8)
    }

    /// Sums the offset in its own narrow type, and notes how the address is aligned.
    fn whole_address(
        &mut self,
        memory: Memory,
        ty: ElementType,
        offset: &Index,
        row: usize,
    ) -> Pointer<'e> {
        let lanes = self.lanes(offset.vars());
        let base = self.partial_address(memory, U8, 0.into(), 0);
        let emit = |this: &mut Self, row| {
            let narrow = lane_type(offset.least(), offset.most());
            // The terms of outer loops come first, so that their sum is hoisted.
            let terms = offset.terms().iter().sorted_by_key(|(atom, _)| this.depth(atom.vars()));
            let terms = terms.map(|(atom, weight)| this.atom(atom, row).cast(narrow) * *weight);
            // A tile starts at a multiple of its number of lanes.
            let step = |(atom, weight): &(Atom, i64)| match lanes {
                Some((var, count)) if *atom == Atom::Var(var) => weight * count as i64,
                _ => *weight,
            };
            let steps = offset.terms().iter().fold(0, |all, term| all | step(term));
            let sum = terms.reduce(Add::add);
            sum.map_or(base, |sum| base.elements(sum, ty.bytes(), steps))
        };
        let key = ((memory, ty, offset.clone()), row);
        match offset.terms() {
            [] => base,
            _ => self.hoisted(offset.vars(), |scope| &mut scope.pointers, key, emit),
        }
    }

    /// Adds each term in the loop that it belongs to, so that an inner loop adds only its own.
    fn partial_address(
        &mut self,
        memory: Memory,
        ty: ElementType,
        offset: Index,
        row: usize,
    ) -> Pointer<'e> {
        let is_per_row =
            |(atom, _): &(Atom, i64)| !matches!(atom, Atom::Var(_)) && self.rows(atom.vars()) > 1;
        let row = if offset.terms().iter().any(is_per_row) { row } else { 0 };
        let emit = |this: &mut Self, row| {
            let innermost = offset.terms().iter().max_by_key(|(atom, _)| this.depth(atom.vars()));
            match innermost {
                Some((atom, weight)) => {
                    let rest = offset.clone() - Index::from(atom.clone()) * *weight;
                    let outer = this.partial_address(memory, ty, rest, row);
                    let (value, bytes) = (this.atom(atom, row), weight * ty.bytes() as i64);
                    match value.as_int() {
                        Some(value) => outer.plus(value * bytes, U8),
                        None => outer.offset(value * bytes, U8),
                    }
                }
                None if ty != U8 => this.base(memory),
                None => M::base(this, memory),
            }
        };
        self.hoisted(
            offset.vars(),
            |scope| &mut scope.pointers,
            ((memory, ty, offset.clone()), row),
            emit,
        )
    }
}
