//! Loads and stores, in the cheapest form that the stride between lanes allows.

use itertools::{Itertools, izip};

use super::{Evaluator, Processor};
use crate::codegen::element::{Element, stored_type};
use crate::codegen::emit::{Lanes, Pointer};
use crate::codegen::graph::index::{Index, union};
use crate::codegen::graph::{Access, Combiner, Expr, LONGEST_SHUFFLED_STRIDE, Node, volume};
use crate::types::ElementType;

/// The number of machine values that make one element.
pub(super) fn part_count(ty: ElementType) -> usize {
    ty.bytes() / stored_type(ty).bytes()
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// The number of lanes in which `offset` differs, and the stride between them if it is fixed.
    fn layout(&self, offset: &Index) -> (usize, Option<i64>) {
        self.lanes(offset.vars()).map_or((1, Some(1)), |(var, count)| (count, offset.stride(var)))
    }

    /// The offset of each lane's first part from the start of its memory, counted in parts.
    fn part_offsets(&mut self, access: &Access, ty: ElementType, row: usize) -> Lanes<'e> {
        self.index(&(access.offset.clone() * part_count(ty) as i64), row)
    }

    pub fn load(&mut self, access: &Access, ty: ElementType, row: usize) -> Element<'e> {
        if let Some(value) = self.load_with_neighbours(access, ty, row) {
            return value;
        }
        let (stored, parts) = (stored_type(ty), part_count(ty));
        let holds = self.condition(&access.guard, row);
        let (lanes, stride) = self.layout(&access.offset);
        let is_one_span = |stride: &i64| match self.emitter.features().gpu {
            true => stride.abs() == 1 && (lanes == 1 || holds.is_none_or(|it| it.lanes() == 1)),
            false => stride.abs() <= LONGEST_SHUFFLED_STRIDE,
        };
        let Some(stride) = stride.filter(is_one_span) else {
            let offsets = self.part_offsets(access, ty, row);
            let offsets = holds.map_or(offsets, |holds| holds.select(offsets, 0));
            let base = self.base(access.memory);
            let part = |part| base.plus(part as i64, stored).gather(stored, offsets);
            return Element::decode(ty, (0..parts).map(part));
        };

        // Everything from the lowest lane to the highest is loaded, and the lanes are picked out.
        let step = stride.unsigned_abs() as usize;
        let slot = |lane: usize| if stride < 0 { lanes - 1 - lane } else { lane } * step * parts;
        let length = ((lanes - 1) * step + 1) * parts;
        let lowest = access.offset.clone() + (stride * (lanes as i64 - 1)).min(0);
        let address = self.address(access.memory, ty, &lowest, row);
        let span = match holds {
            Some(mask) if mask.lanes() > 1 && lanes > 1 => {
                let lane_of =
                    |at| (0..lanes).find(|&lane| (slot(lane)..slot(lane) + parts).contains(&at));
                let picks = (0..length).map(|at| lane_of(at).unwrap_or(lanes)).collect_vec();
                let mask = mask.shuffle(mask.constant(0), &picks);
                self.load_masked((access.memory, &lowest), address, ty, mask)
            }
            Some(holds) => {
                address.only_if(holds.any(), self.base(access.memory)).load(stored, length)
            }
            // Each part of a complex number can then be broadcast as it is loaded.
            None if lanes == 1 && !self.emitter.features().gpu => {
                let part = |part| address.plus(part as i64, stored).load(stored, 1);
                return Element::decode(ty, (0..parts).map(part));
            }
            None => address.load(stored, length),
        };
        Element::decode(
            ty,
            (0..parts).map(|part| span.pick((0..lanes).map(|lane| slot(lane) + part))),
        )
    }

    /// The value of `choice`, a load with padding, through a pointer that is chosen once for a whole
    /// loop: that into the array, or that to the zeros.
    pub(super) fn load_or_zero(&mut self, choice: Node, row: usize) -> Option<Element<'e>> {
        let (zeros, run) = self.zeros.filter(|_| self.lanes(self.graph.vars(choice)).is_none())?;
        let (guard, access) = self.graph.padded_run(choice, run)?;
        let (ty, start) = (self.graph.ty(choice), access.offset.clone() - Index::from(run));
        let vars = self.graph.vars(choice).iter().copied().filter(|&it| it != run).collect_vec();
        let choose = |this: &mut Self, row| {
            let holds = this.condition(&guard, row).expect("a choice has a condition");
            this.address(access.memory, ty, &start, row).only_if(holds, this.base(zeros))
        };
        let key = ((zeros, ty, start.clone()), row);
        let first = self.hoisted(&vars, |scope| &mut scope.pointers, key, choose);
        Some(Element::decode(ty, [first.offset(self.binding(run), ty).load(ty, 1)]))
    }

    /// Asks for the cache line that a load starts in, in so many of its rows.
    pub fn prefetch(&mut self, load: Node, rows: usize) {
        let access = self.graph.expr(load).access().expect("it is a load").clone();
        for row in 0..rows {
            self.address(access.memory, self.graph.ty(load), &access.offset, row).prefetch();
        }
    }

    /// All rows of a tile that lies in memory by columns, if this one does.
    pub(super) fn load_transposed(
        &mut self,
        access: &Access,
        ty: ElementType,
    ) -> Option<Vec<Element<'e>>> {
        let (row_var, rows) = self.scope().rows.filter(|&(_, rows)| rows >= 4)?;
        let (lane_var, lanes) =
            self.lanes(access.offset.vars()).filter(|&(_, lanes)| lanes >= 4)?;
        if !access.is_transposed(row_var, lane_var) {
            return None;
        }
        let (stored, parts) = (stored_type(ty), part_count(ty));
        let first = self.address(access.memory, ty, &access.offset, 0);
        let stride = access.offset.weight(lane_var) * parts as i64;
        let column = |lane| first.plus(lane * stride, stored).load(stored, rows * parts);
        let columns = (0..lanes as i64).map(column).collect_vec();
        let side = rows.next_power_of_two();
        let transposed = |part: usize| {
            let of_part = |column: &Lanes<'e>| column.pick((0..rows).map(|row| row * parts + part));
            let squares = columns
                .chunks(side)
                .map(|square| Lanes::transpose(&square.iter().map(of_part).collect_vec()));
            squares.reduce(|left, right| izip!(left, right).map(|(a, b)| a.concat(b)).collect())
        };
        let by_part: Vec<_> = (0..parts).map(transposed).collect::<Option<_>>()?;
        Some(
            (0..rows)
                .map(|row| Element::decode(ty, by_part.iter().map(|part| part[row])))
                .collect(),
        )
    }

    /// Writes `values` one after another at an access, whatever its guard says.
    pub fn store(&mut self, access: &Access, values: &[Element<'e>], row: usize) {
        let ty = values[0].ty();
        let (lanes, stride) = self.layout(&access.offset);
        let parts = values.iter().flat_map(|value| value.encode()).map(|part| part.splat(lanes));
        let parts = parts.collect_vec();
        let after = |pointer: Pointer<'e>, part: usize| pointer.plus(part as i64, stored_type(ty));
        if lanes == 1 {
            let address = self.address(access.memory, ty, &access.offset, row);
            parts.into_iter().enumerate().for_each(|(at, part)| after(address, at).store(part));
        } else if stride == Some(values.len() as i64) {
            self.address(access.memory, ty, &access.offset, row).store(Lanes::interleave(&parts));
        } else if stride == Some(-1) && values.len() == 1 && !self.emitter.features().gpu {
            let reversed = parts.iter().map(|part| part.pick((0..lanes).rev())).collect_vec();
            let lowest = access.offset.clone() - (lanes as i64 - 1);
            self.address(access.memory, ty, &lowest, row).store(Lanes::interleave(&reversed));
        } else {
            let (base, offsets) = (self.base(access.memory), self.part_offsets(access, ty, row));
            parts
                .into_iter()
                .enumerate()
                .for_each(|(at, part)| after(base, at).scatter(part, offsets));
        }
    }

    /// Does the stores and updates `roots` for the current tile.
    ///
    /// All values of a row are computed before any is written, since a result may overwrite an
    /// input that another result reads.
    pub fn write(&mut self, roots: &[Node]) {
        let vars = union(roots.iter().map(|&root| self.graph.vars(root)));
        let roots = roots.iter().map(|&root| self.graph.expr(root).clone()).collect_vec();
        for row in 0..self.rows(&vars) {
            let mut values = |root: &Expr| match root {
                Expr::Store(_, values) | Expr::Update(_, values, _) => self.values(values, row),
                _ => unreachable!("a root writes to memory"),
            };
            for (root, values) in izip!(&roots, roots.iter().map(&mut values).collect_vec()) {
                self.write_one(root, &values, row);
            }
        }
    }

    fn write_one(&mut self, root: &Expr, values: &[Element<'e>], row: usize) {
        let access = root.access().expect("a root writes to memory");
        if let Expr::Update(_, _, combiner) = root
            && self.lanes(access.offset.vars()).is_some_and(|(var, _)| root.is_scattered(var))
        {
            return self.update_by_lanes(access, values, combiner, row);
        }
        let write = |this: &mut Self| {
            let Expr::Update(_, _, combiner) = root else { return this.store(access, values, row) };
            let target = |member| Access::new(access.memory.member(member), access.offset.clone());
            let targets = (0..values.len()).map(target).collect_vec();
            let old =
                izip!(&targets, values).map(|(at, new)| this.load(at, new.ty(), row)).collect_vec();
            for (target, new) in izip!(&targets, combiner.emit(this.emitter, &old, values)) {
                this.store(target, &[new], row);
            }
        };
        self.guarded(&access.guard, row, write);
    }

    /// Applies the lanes of an update in turn, since they may meet.
    fn update_by_lanes(
        &mut self,
        access: &Access,
        values: &[Element<'e>],
        combiner: &Combiner,
        row: usize,
    ) {
        let offsets = self.index(&access.offset, row);
        let offsets =
            self.condition(&access.guard, row).map_or(offsets, |it| it.select(offsets, -1));
        let bases = (0..values.len()).map(|it| self.base(access.memory.member(it))).collect_vec();
        for lane in 0..offsets.lanes() {
            let offset = offsets.extract(lane);
            self.when(offset.ge(0), |this| {
                let place = |member: usize, part: usize| {
                    let ty = values[member].ty();
                    bases[member].offset(offset, ty).plus(part as i64, stored_type(ty))
                };
                let load = |(member, new): (usize, &Element<'e>)| {
                    let part = |part| place(member, part).load(stored_type(new.ty()), 1);
                    Element::decode(new.ty(), (0..part_count(new.ty())).map(part))
                };
                let old = values.iter().enumerate().map(load).collect_vec();
                let new = values.iter().map(|it| it.map_parts(|it| it.extract(lane))).collect_vec();
                for (member, total) in combiner.emit(this.emitter, &old, &new).iter().enumerate() {
                    izip!(0.., total.encode())
                        .for_each(|(part, bits)| place(member, part).store(bits));
                }
            });
        }
    }

    /// Finds room for an [`Expr::Row`], which `fill` computes there, and gives its first byte.
    pub fn keep_row(&mut self, node: Node, fill: impl FnOnce(&mut Self, usize)) -> usize {
        let emit = |this: &mut Self, _| {
            let length = volume(this.graph.expr(node).own_vars());
            let bytes = length as usize * this.graph.ty(node).bytes();
            let start = this.row_slots.get(&node).copied().unwrap_or_else(|| this.reserve(bytes));
            this.row_slots.insert(node, start);
            // The row reads no variable of the current tile, and has tiles of its own.
            this.bind(&[], |this| {
                let scope = this.scope_mut();
                (scope.rows, scope.lanes) = (None, None);
                fill(this, start);
            });
            start
        };
        let vars = self.graph.vars(node).to_vec();
        self.hoisted(&vars, |scope| &mut scope.kept_rows, (node, 0), emit)
    }
}
