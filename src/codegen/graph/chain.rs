//! Products that are joined by kept rows, as in attention, taken apart into links.
//!
//! ```text
//! scores(i)  = row j: fold d: q[i, d] * k[j, d]
//! weights(i) = row j: softmax(scores(i))[j]
//! y[i, d]    = fold j: weights(i)[j] * v[j, d]
//! ```
//!
//! Row by row these products would have no tiles. So each of the three lines becomes a nest of its
//! own over one block of `i`, a *link*, which leaves its rows in memory for the next.

use itertools::Itertools;

use super::index::{Index, Var, union};
pub use super::mask::Mask;
use super::{Access, Expr, Graph, Memory, Nest, Node};
use crate::types::ElementType;

/// Rows lie an odd number of these bytes apart, so that they do not collide in the caches.
const PITCH_BYTES: i64 = 64;

/// The most steps of a product that several chains may each compute. They all take them in order.
pub const LONGEST_REPEATED_SUM: i64 = 256;

/// A chain, for one block of its rows.
#[derive(Clone, Debug)]
pub struct Block {
    /// The parameters that tell the members of the batch apart.
    pub members: Vec<Var>,
    /// The parameter for its first row, and the loop over its rows.
    pub first: Var,
    pub rows: Var,
    pub links: Vec<Nest>,
    pub mask: Option<Mask>,
}

impl Graph {
    /// The loops of `nest` that tell its kept rows apart, if it is a chain: if a product fills one of
    /// those, and none is kept within a fold.
    pub fn chain_vars(&self, nest: &Nest) -> Option<Vec<Var>> {
        let rows = self.kept_rows(&nest.roots);
        let vars = union(rows.iter().map(|&row| self.vars(row)));
        let is_filled = rows.iter().any(|&row| self.product_in(row).is_some());
        let is_outer = vars.iter().all(|var| nest.vars.contains(var));
        let has_all = |&root: &Node| vars.iter().all(|&var| self.depends(root, var));
        (is_filled && is_outer && !vars.is_empty() && nest.roots.iter().all(has_all))
            .then(|| nest.vars.iter().copied().filter(|var| vars.contains(var)).collect())
    }

    pub fn kept_rows(&self, roots: &[Node]) -> Vec<Node> {
        let nodes = self.reachable(roots).into_iter();
        nodes.filter(|&node| matches!(self.expr(node), Expr::Row(..))).collect()
    }

    /// `roots` with each element of a kept row computed where it is read, unless a read is guarded.
    pub fn without_kept_rows(&mut self, roots: &[Node]) -> Option<Vec<Node>> {
        let mut roots = roots.to_vec();
        // The last read comes first, since its position may settle the guards of those within its row.
        let reads = |graph: &Self, node| Some((node, graph.row_read_by(node)?));
        while let Some((load, row)) =
            self.reachable(&roots).into_iter().rev().find_map(|it| reads(self, it))
        {
            let &Expr::Row(var, value) = self.expr(row) else { unreachable!("it is a row") };
            let access = self.expr(load).access().filter(|it| it.guard.always_holds())?;
            let element = self.substitute(&[value], &[(var, access.offset.clone())])[0];
            roots = self.replace(&roots, load, element);
        }
        Some(roots)
    }

    /// Whether `node` is the sum of a dot or a convolution.
    pub fn is_product(&self, node: Node) -> bool {
        self.expr(node).as_fold().is_some_and(|fold| fold.precision.is_some())
    }

    /// What is evaluated at each step of the loops of `node`, a fold or a kept row.
    pub fn body(&self, node: Node) -> Vec<Node> {
        self.varying(self.operands(node), self.expr(node).own_vars())
    }

    /// The kept row that `node` loads from.
    pub fn row_read_by(&self, node: Node) -> Option<Node> {
        match self.expr(node) {
            Expr::Load(Access { memory: Memory::Row(row), .. }) => Some(*row),
            _ => None,
        }
    }

    fn product_in(&self, row: Node) -> Option<Node> {
        self.body(row).into_iter().find(|&node| self.is_product(node))
    }

    /// The chain `nest`, for a block of so many values of `along`. `reserve` gives room for elements.
    pub fn block_of(
        &mut self,
        nest: &Nest,
        (along, count): (Var, i64),
        reserve: &mut dyn FnMut(i64, ElementType) -> Memory,
    ) -> Option<Block> {
        let outer = self.chain_vars(nest).filter(|vars| vars.contains(&along))?;
        let others = outer.iter().copied().filter(|&var| var != along).collect_vec();
        let members = others.iter().map(|var| self.parameter(var.extent)).collect_vec();
        let (first, rows) = (self.parameter(along.extent - count + 1), self.var(count));
        let mut values = others.into_iter().zip(members.iter().map(|&it| it.into())).collect_vec();
        values.push((along, Index::from(first) + rows));
        let roots = self.substitute(&nest.roots, &values);
        let mut mask = Mask::find(self, &roots, rows);

        let pending = roots.iter().copied().chain(mask.as_ref().map(|it| it.holds)).collect();
        let mut cutter = Cutter { graph: self, rows, reserve, pending, links: Vec::new() };
        while let Some(row) = cutter.next_row() {
            cutter.store_row(row);
        }
        for result in 0..roots.len() {
            let inner = nest.vars.iter().map(|&var| if var == along { rows } else { var });
            cutter.store_result(result, inner.collect());
        }
        if let Some(mask) = &mut mask {
            mask.holds = cutter.store_totals(roots.len());
        }
        let links = cutter.links.into_iter().map(|link| self.fit_loops(link)).collect_vec();
        let loops = links.iter().flat_map(|it| [it.vars.clone(), self.inner_vars(&it.roots)]);
        let loops = loops.flatten().collect_vec();
        let mask = mask.filter(|mask| mask.columns.iter().all(|var| loops.contains(var)));
        Some(Block { members, first, rows, links, mask })
    }
}

/// Cuts the links off a chain, from its start.
struct Cutter<'a> {
    graph: &'a mut Graph,
    rows: Var,
    reserve: &'a mut dyn FnMut(i64, ElementType) -> Memory,
    /// What is still to be computed. It loads what the links so far have stored.
    pending: Vec<Node>,
    links: Vec<Nest>,
}

impl Cutter<'_> {
    /// The first kept row that a product fills or reads. Others stay within their links.
    fn next_row(&self) -> Option<Node> {
        let graph = &*self.graph;
        let products =
            graph.reachable(&self.pending).into_iter().filter(|&it| graph.is_product(it));
        let read = products.flat_map(|it| graph.body(it)).filter_map(|it| graph.row_read_by(it));
        let (read, rows) = (read.collect_vec(), graph.kept_rows(&self.pending));
        rows.into_iter().find(|&row| read.contains(&row) || graph.product_in(row).is_some())
    }

    fn store_row(&mut self, mut row: Node) {
        if self.graph.product_in(row).is_some() {
            self.pending.push(row);
            row = self.store_totals(self.pending.len() - 1);
            self.pending.pop();
        }
        let &Expr::Row(var, value) = self.graph.expr(row) else { unreachable!("it is a row") };
        let mut roots = vec![self.keep(row, var, value)];
        // What this link computes anyway, later ones load.
        for node in self.graph.reachable(&[value]).into_iter().rev() {
            if !self.graph.reachable(&self.pending).contains(&node) {
                continue;
            }
            match *self.graph.expr(node) {
                Expr::Row(own, _) if own.extent == var.extent => {
                    let access = Access::new(Memory::Row(node), var.into());
                    let element = self.graph.add(Expr::Load(access), self.graph.ty(node));
                    roots.push(self.keep(node, var, element));
                }
                _ if self.is_total(node) => roots.push(self.keep_total(node)),
                _ => {}
            }
        }
        self.links.push(Nest { vars: vec![self.rows, var], roots });
    }

    fn store_result(&mut self, result: usize, mut vars: Vec<Var>) {
        let root = self.store_totals(result);
        vars.retain(|&var| self.graph.depends(root, var));
        self.links.push(Nest { vars, roots: vec![root] });
    }

    /// The pending node at `position`, once a link has stored the totals of rows that it reads.
    fn store_totals(&mut self, position: usize) -> Node {
        let nodes = self.graph.reachable(&[self.pending[position]]).into_iter().rev();
        let totals = nodes.filter(|&node| self.is_total(node)).collect_vec();
        let roots = totals.into_iter().map(|total| self.keep_total(total)).collect_vec();
        if !roots.is_empty() {
            self.links.push(Nest { vars: vec![self.rows], roots });
        }
        self.pending[position]
    }

    /// Whether `node` is a fold with one result for each row.
    fn is_total(&self, node: Node) -> bool {
        self.graph.expr(node).as_fold().is_some() && self.graph.loop_vars(node)[..] == [self.rows]
    }

    /// The store of `total`, which is loaded from now on.
    fn keep_total(&mut self, total: Node) -> Node {
        let ty = self.graph.ty(total);
        let access = Access::new((self.reserve)(self.rows.extent, ty), self.rows.into());
        let load = self.graph.add(Expr::Load(access.clone()), ty);
        self.pending = self.graph.replace(&self.pending, total, load);
        self.graph.store(access.memory, access.offset, total)
    }

    /// The store of `element`, which is `row` at `var`. The row is loaded from now on.
    fn keep(&mut self, row: Node, var: Var, element: Node) -> Node {
        let (ty, graph) = (self.graph.ty(row), &mut *self.graph);
        let granule = PITCH_BYTES / ty.bytes() as i64;
        let pitch = (((var.extent + granule - 1) / granule) | 1) * granule;
        let memory = (self.reserve)(self.rows.extent.saturating_mul(pitch), ty);
        let start = Index::from(self.rows) * pitch;
        for load in graph.reachable(&self.pending).into_iter().rev() {
            let access = graph.expr(load).access().filter(|it| it.memory == Memory::Row(row));
            let Some(Access { offset, guard, .. }) = access.cloned() else { continue };
            let moved = Access { memory, offset: start.clone() + offset, guard };
            let moved = graph.add(Expr::Load(moved), ty);
            self.pending = graph.replace(&self.pending, load, moved);
        }
        graph.store(memory, start + var, element)
    }
}
