//! How much code a graph is, how much work, and how much memory it touches.

use rustc_hash::FxHashMap;

use super::index::Var;
use super::{Expr, Graph, Nest, Node, volume};
use crate::codegen::element;
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{BF16, F32};

/// The instructions of a call, with the moves around it.
const CALL_SIZE: i64 = 4;

impl Graph {
    /// A rough count of the instructions for the node itself.
    pub fn cost(&self, node: Node) -> i64 {
        match self.expr(node) {
            Expr::Constant(_) => 0,
            // A narrow float is computed on as an f32, so that only to round it takes time.
            Expr::Apply(Elementwise::Convert, from) if self.is_exact(from[0], node) => 1,
            Expr::Apply(op, operands) => {
                let widest = self.ty(node).max(self.ty(operands[0]));
                element::cost(*op, widest).into()
            }
            _ => 1,
        }
    }

    fn is_exact(&self, from: Node, to: Node) -> bool {
        let (from, to) = (self.ty(from), self.ty(to));
        from == BF16 && to == F32 || from.is_integer() && from.bits() <= 8 && to == BF16
    }

    /// Whether the node is a math function that a kernel may call instead of writing it out.
    pub fn is_math(&self, node: Node) -> bool {
        matches!(self.expr(node), Expr::Apply(op, operands) if element::is_callable(*op, self.ty(operands[0])))
    }

    /// A rough count of the instructions in the node's code, in a kernel that may call its math.
    pub fn code_size(&self, node: Node, calls_math: bool) -> i64 {
        if calls_math && self.is_math(node) { CALL_SIZE } else { self.cost(node) }
    }

    /// The bytes that those of `nodes` which load or store touch, each on its own.
    pub fn touched_bytes(&self, nodes: &[Node]) -> f64 {
        let bytes = |&node: &Node| {
            let span =
                self.expr(node).access().map_or(0, |it| it.offset.most() - it.offset.least() + 1);
            span.min(volume(&self.loop_vars(node))) as f64 * self.ty(node).bytes() as f64
        };
        nodes.iter().map(bytes).sum()
    }

    /// A rough count of the instructions in the code for `roots`.
    pub fn size(&self, roots: &[Node]) -> i64 {
        self.reachable(roots).into_iter().map(|node| self.cost(node)).sum()
    }

    /// How often each node is evaluated in `nest`, if it is hoisted out of the loops that it can be.
    pub fn census(&self, nest: &Nest) -> Vec<(Node, i64)> {
        let mut trips = Trips::default();
        trips.enter(&nest.vars, 1);
        let count = |node| {
            let evaluations = trips.of(self.vars(node));
            trips.enter(self.expr(node).own_vars(), evaluations);
            (node, evaluations)
        };
        self.reachable(&nest.roots).into_iter().rev().map(count).collect()
    }

    /// The arithmetic ops on elements that `nest` executes.
    pub fn flops(&self, nest: &Nest) -> i64 {
        let of_node = |(node, evaluations): (_, i64)| match self.expr(node) {
            Expr::Apply(..) | Expr::Update(..) => evaluations,
            Expr::Fold(fold, _) => evaluations.saturating_mul(fold.length()),
            _ => 0,
        };
        self.census(nest).into_iter().map(of_node).fold(0, i64::saturating_add)
    }

    /// A rough count of the scalar instructions that `nest` executes.
    pub fn work(&self, nest: &Nest) -> i64 {
        let work = |(node, evaluations): (Node, i64)| {
            let each = match self.expr(node) {
                Expr::Fold(fold, _) => fold.length().saturating_mul(fold.combiner.cost()),
                _ => self.cost(node),
            };
            evaluations.saturating_mul(each)
        };
        self.census(nest).into_iter().map(work).fold(0, i64::saturating_add)
    }
}

/// How often the body of each loop runs in all.
#[derive(Default)]
pub struct Trips(FxHashMap<Var, i64>);

impl Trips {
    /// Notes loops over `vars` that are started `starts` times.
    pub fn enter(&mut self, vars: &[Var], starts: i64) {
        vars.iter().fold(starts, |outer, &var| {
            *self.0.entry(var).or_insert(outer.saturating_mul(var.extent))
        });
    }

    /// Notes that the body of the loop over `var` runs `trips` times, unless that is known.
    pub fn assume(&mut self, var: Var, trips: i64) {
        self.0.entry(var).or_insert(trips);
    }

    /// How often something is evaluated that depends on `vars`.
    pub fn of(&self, vars: &[Var]) -> i64 {
        vars.iter().filter_map(|var| self.0.get(var)).copied().max().unwrap_or(1)
    }
}
