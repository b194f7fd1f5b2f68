//! Deals the points of loops out to threads.

use itertools::{Itertools, izip};

use crate::codegen::graph::index::{Atom, Index, Var};
use crate::codegen::graph::{Access, Expr, Graph, Guard, Node, volume};
use crate::types::ElementType::{I32, I64};

/// The point of some loops that a thread works on, with its neighbours in the lanes.
///
/// A thread beyond the last point is given the last again, so that all its loads are in bounds.
#[derive(Clone, Default)]
pub struct Share {
    positions: Vec<(Var, Index)>,
    /// These hold unless the point is a repetition.
    bounds: Vec<(Index, i64)>,
    lane: Option<Var>,
}

impl Share {
    /// Point `number` of the loops over `vars`, whose innermost steps by the extent of `lane`.
    pub fn new(graph: &mut Graph, vars: &[Var], number: Index, lane: Option<Var>) -> Self {
        let mut extents = vars.iter().map(|var| var.extent).collect_vec();
        if let Some((last, lane)) = extents.last_mut().zip(lane) {
            *last /= lane.extent;
        }
        let count = extents.iter().product();
        let node = graph.position(number.clone(), if number.most() < 1 << 31 { I32 } else { I64 });
        let within =
            if number.most() < count { number.clone() } else { graph.clamped(node, 0, count - 1) };
        let mut index = within.unravel(&extents);
        if let Some((last, lane)) = index.last_mut().zip(lane) {
            *last = last.clone() * lane.extent + lane;
        }
        let positions = izip!(vars.iter().copied(), index).collect();
        Self { positions, bounds: vec![(number, count)], lane }
    }

    /// The number of points that there are to deal out.
    pub fn count(vars: &[Var], lane: Option<Var>) -> i64 {
        volume(vars) / lane.map_or(1, |lane| lane.extent)
    }

    /// The point of both sets of loops.
    pub fn and(mut self, other: Self) -> Self {
        self.positions.extend(other.positions);
        self.bounds.extend(other.bounds);
        Self { lane: self.lane.or(other.lane), ..self }
    }

    /// The same point, which is a repetition unless `0 <= index < size`.
    pub fn only_if(mut self, index: Index, size: i64) -> Self {
        self.bounds.push((index, size));
        self
    }

    /// The same point of all loops but one.
    pub fn without(mut self, var: Var) -> Self {
        self.positions.retain(|(dealt, _)| *dealt != var);
        self
    }

    pub fn position(&self, var: Var) -> Index {
        let found = self.positions.iter().find(|(dealt, _)| *dealt == var);
        found.expect("the variable was dealt out").1.clone()
    }

    /// Where the point is not a repetition; nothing if it always is.
    pub fn guard(&self) -> Option<Guard> {
        Guard::all(self.bounds.iter().cloned())
    }

    /// `nodes` at this point, even if it is a repetition.
    pub fn substitute(&self, graph: &mut Graph, nodes: &[Node]) -> Vec<Node> {
        graph.substitute(nodes, &self.positions)
    }

    /// `nodes` at this point. Stores and updates are guarded so as to happen once.
    pub fn apply(&self, graph: &mut Graph, nodes: &[Node]) -> Vec<Node> {
        let guarded = nodes.iter().filter_map(|&node| self.guarded(graph, node)).collect_vec();
        self.substitute(graph, &guarded)
    }

    fn guarded(&self, graph: &mut Graph, node: Node) -> Option<Node> {
        let expr = match graph.expr(node).clone() {
            Expr::Store(access, values) => {
                // What is the same all along a loop is stored at its start.
                let idle = self.positions.iter().filter(|(var, _)| !graph.depends(node, *var));
                let starts = idle.map(|(_, position)| (self.in_first_lane(position), 1));
                let guard = access.guard.and(self.bounds.iter().cloned().chain(starts))?;
                Expr::Store(Access { guard, ..access }, values)
            }
            Expr::Update(access, values, combiner) => {
                let guard = access.guard.and(self.bounds.iter().cloned())?;
                Expr::Update(Access { guard, ..access }, values, combiner)
            }
            _ => return Some(node),
        };
        Some(graph.add(expr, graph.ty(node)))
    }

    fn in_first_lane(&self, index: &Index) -> Index {
        let is_lane = |atom: &Atom| self.lane.is_some_and(|lane| *atom == Atom::Var(lane));
        index.map(&mut |atom| if is_lane(atom) { 0.into() } else { atom.clone().into() })
    }
}
