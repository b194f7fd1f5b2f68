//! The packed forms of a product's factors.
//!
//! `right` lies in panels that are one tile wide, each with its steps of k one after the other.
//! `left` lies in rows. For a unit of tiles, the last loop of k is filled up with zeros in both.

use itertools::Itertools;

use super::orientation::Side;
use super::unit::{TILE_SIDE, is_contiguous};
use super::{Gemm, Packing, Product, Unit};
use crate::codegen::graph::index::{Var, ceil_div, round_up};
use crate::codegen::graph::{Access, Expr, Graph, Memory, Node, volume};
use crate::codegen::schedule::LINE_BYTES;
use crate::codegen::schedule::cpu::blocking::{Blocking, Role};
use crate::codegen::schedule::cpu::{Scheduler, most_steps};
use crate::codegen::schedule::text::{illegal, legal};
use crate::types::Result;

#[derive(Clone, Debug)]
pub struct Panels {
    pub side: Side,
    pub factor: Node,
    /// The loops that pack them.
    pub loops: Vec<(Var, Role)>,
    /// The loops that are in neither the rows nor the lanes, and that the factor depends on.
    pub members: Vec<Var>,
    /// The steps of k for which a panel or a row has room.
    pub steps: i64,
    /// The elements of a block, or if they are shared of all of one member.
    pub count: i64,
    /// Where they are if they are shared, and the tasks that pack them there.
    pub shared: Option<(Memory, Blocking)>,
}

impl Gemm {
    /// How far a step of each loop of k moves within a panel, in steps, and then the steps in all.
    pub fn packed_strides(&self, graph: &Graph) -> (Vec<i64>, i64) {
        let mut extents = self.product.fold(graph).vars.iter().map(|k| k.extent).collect_vec();
        extents.last_mut().into_iter().for_each(|last| *last = round_up(*last, self.granule()));
        let inner =
            |at: usize| extents[at..].iter().fold(1, |all: i64, &it| all.saturating_mul(it));
        ((1..=extents.len()).map(inner).collect(), inner(0))
    }

    /// What the unit takes at a time of the rows and of the last loop of k.
    pub fn granule(&self) -> i64 {
        if self.unit == Unit::Tiles { TILE_SIDE } else { 1 }
    }

    pub(super) fn panels(
        &self,
        scheduler: &mut Scheduler,
        side: Side,
        schedule: &Product,
    ) -> Result<Option<Panels>> {
        let (graph, product) = (&scheduler.graph, &self.product);
        let packing = if side == Side::Left { schedule.left } else { schedule.packing };
        if packing == Packing::None {
            let fits = self.unit != Unit::Tiles || product.lies_in_tiles(graph, side);
            legal!(fits, "tiles cannot load a factor from where it lies");
            return Ok(None);
        }
        let factor = product.factor(graph, side).ok_or_else(|| illegal("it has no left factor"))?;
        let (is_shared, ty) = (packing == Packing::Shared, graph.ty(factor));
        let (strides, all) = self.packed_strides(graph);
        let length = self.depths.0[self.depth_var].1;
        let steps = round_up(length * strides[self.depth_var], self.granule());
        let mut steps = if is_shared { all } else { steps };
        let (loops, lines) = match side {
            Side::Left => {
                // Rows an odd number of lines apart do not collide in the cache.
                let line = LINE_BYTES / ty.bytes() as i64;
                steps = (ceil_div(steps, line) | 1) * line;
                let rows = if is_shared { product.row_count() } else { self.height };
                (self.left_loops(scheduler, factor, is_shared), round_up(rows, self.granule()))
            }
            Side::Right => {
                let columns = if is_shared { product.n.extent } else { self.width };
                (self.right_loops(graph, schedule.transpose)?, round_up(columns, self.lanes))
            }
        };
        let members = product.outer().filter(|&var| graph.depends(factor, var)).collect_vec();
        let count = lines.saturating_mul(steps);
        let mut panels = Panels { side, factor, loops, members, steps, count, shared: None };
        if is_shared {
            let step = |&(var, role): &(Var, Role)| match var {
                _ if var == product.n => (var, self.lanes),
                _ => (var, role.step()),
            };
            let machine = &scheduler.machine;
            let wanted = machine.tasks_for(self.packing_nanos(graph, machine, &panels));
            let members = panels.members.iter().map(|&var| (var, 1));
            let tasks = Blocking::of(members.chain(panels.loops.iter().map(step)), wanted);
            let count = count.saturating_mul(volume(&panels.members));
            panels.shared = Some((scheduler.workspace.reserve(count, ty), tasks));
        }
        Ok(Some(panels))
    }

    fn right_loops(
        &self,
        graph: &Graph,
        transpose: Option<(i64, i64)>,
    ) -> Result<Vec<(Var, Role)>> {
        let (product, n) = (&self.product, self.product.n);
        let mut loops = product.fold(graph).vars.iter().map(|&k| (k, Role::Plain)).collect_vec();
        match transpose {
            // Panels are read as they lie, each from end to end.
            None if product.panel.is_some() => loops.insert(0, (n, Role::Vector(self.lanes))),
            None => loops.push((n, Role::Vector(self.lanes))),
            // A source that lies along k is read along its own rows.
            Some((steps, lanes)) => {
                let (k, steps, lanes) =
                    (product.packing_var(graph), most_steps(steps)?, most_steps(lanes)?);
                let fits = self.lanes % lanes == 0 && self.depths.cuts_at_multiples(k, steps);
                legal!(fits, "what is transposed at a time does not divide a panel");
                loops.retain(|it| it.0 != k);
                loops.extend([(n, Role::Vector(lanes)), (k, Role::Unroll(steps))]);
            }
        }
        Ok(loops)
    }

    /// The last loop of k is in the lanes. A source that lies along m is transposed.
    fn left_loops(&self, scheduler: &Scheduler, left: Node, is_shared: bool) -> Vec<(Var, Role)> {
        let (graph, product) = (&scheduler.graph, &self.product);
        let (ks, last) = (&product.fold(graph).vars, product.last_k(graph));
        let lanes = scheduler.machine.lanes(graph.ty(left));
        let lanes = if self.depths.cuts_at_multiples(last, lanes) { lanes } else { 1 };
        let role = |&k: &Var| (k, if k == last { Role::Vector(lanes) } else { Role::Plain });
        let mut loops = ks.iter().map(role).collect_vec();
        match product.m {
            Some(m) if is_contiguous(graph, left, m) && !is_contiguous(graph, left, last) => {
                let is_square = is_shared || self.rows % lanes == 0;
                loops.push((m, Role::Unroll(if is_square { lanes } else { self.rows })));
            }
            Some(m) => loops.insert(0, (m, Role::Plain)),
            None => {}
        }
        loops
    }
}

impl super::Orientation {
    /// Whether whole tiles of a factor can be loaded from where it lies.
    pub fn lies_in_tiles(&self, graph: &Graph, side: Side) -> bool {
        let (k, factor) = (self.last_k(graph), self.factor(graph, side).map(|it| graph.expr(it)));
        let (Some(Expr::Load(Access { offset, guard, .. })), Some(m)) = (factor, self.m) else {
            return false;
        };
        let (rows, words) = if side == Side::Left { (m, k) } else { (k, self.n) };
        let is_whole =
            |var: Var| var.extent % TILE_SIDE == 0 || var == self.n && self.panel.is_some();
        guard.always_holds()
            && offset.stride(rows).is_some()
            && offset.stride(words) == Some(1)
            && is_whole(rows)
            && is_whole(words)
    }
}
