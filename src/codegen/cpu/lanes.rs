//! Decides which loops go in the lanes of vectors, and which are written out as rows.

use itertools::Itertools;

use super::streams::has_long_rows;
use crate::codegen::element::register_type;
use crate::codegen::evaluate::{LONGEST_SHUFFLED_STRIDE, Role, is_transposed};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Access, Expr, Fold, Graph, Nest, Node};
use crate::codegen::schedule::target::Settings;
use crate::types::ElementType;

/// Independent vectors that hide the latency of a chain of dependent instructions.
const CHAINS: usize = 4;

/// The most rows whose totals fit the registers of any target.
pub const MOST_SHARING_ROWS: i64 = 6;

/// A loop body of more instructions than this fills the processor with two vectors at a time.
const SHORT_BODY: i64 = 400;

/// What kernels need to know of the processor.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// False at `-O0`, where everything has one lane and one task.
    pub optimize: bool,
    /// Whether short code, which is compiled sooner, matters more than fast code.
    pub is_frugal: bool,
    pub vector_bytes: usize,
    pub registers: usize,
    pub l1_bytes: i64,
    pub l2_bytes: i64,
    pub follows_many_pages: bool,
}

impl Machine {
    pub fn new(Settings { target, optimize, .. }: &Settings) -> Self {
        Self {
            optimize: *optimize,
            is_frugal: false,
            vector_bytes: target.vector_bytes,
            registers: target.vector_registers,
            l1_bytes: target.l1_bytes as i64,
            l2_bytes: target.l2_bytes as i64,
            follows_many_pages: target.follows_many_pages,
        }
    }

    /// How many elements of `ty`, or parts of them, one register holds.
    pub fn width(self, ty: ElementType) -> usize {
        if self.optimize { self.vector_bytes / register_type(ty).bytes().max(2) } else { 1 }
    }

    /// How many elements of the widest type in `nodes` one register holds.
    pub fn common_width(self, graph: &Graph, nodes: &[Node]) -> usize {
        let is_data = |node: &&Node| !matches!(graph.expr(**node), Expr::Position(_));
        let widths = nodes.iter().filter(is_data).map(|&node| self.width(graph.ty(node)));
        widths.min().unwrap_or(self.width(ElementType::I32))
    }

    /// The order and the roles for loops over `vars`, the last of which is along the stores.
    pub fn tiling(self, graph: &Graph, vars: &[Var], roots: &[Node]) -> Vec<(Var, Role)> {
        let mut loops = vars.iter().map(|&var| (var, Role::Plain)).collect_vec();
        let Some((&last, outer)) = vars.split_last().filter(|_| self.optimize) else {
            return loops;
        };
        let varying = graph.varying(roots, &[last]);
        let exprs = || varying.iter().map(|&node| graph.expr(node));
        let folds = exprs().filter_map(Expr::as_fold).collect_vec();
        // A tile would do only once an update that is the same in all its rows or lanes.
        let repeats = |&root: &Node| {
            matches!(graph.expr(root), Expr::Update(..))
                && !vars.iter().all(|&var| graph.depends(root, var))
        };
        if roots.iter().any(repeats) || exprs().any(|expr| expr.needs_one_at_a_time(last)) {
            return loops;
        }
        if folds.iter().any(|fold| self.prefers_own_lanes(graph, fold, last)) {
            let is_simple = !self.is_frugal && graph.size(roots) < SHORT_BODY / 8;
            if is_simple && !exprs().any(|expr| matches!(expr, Expr::Update(..))) {
                // The rows of a short axis share the loads that do not depend on it.
                let is_few = |var: &Var| {
                    var.extent <= MOST_SHARING_ROWS
                        && allows_rows(graph, roots, *var)
                        && folds.iter().all(|fold| shares_loads(graph, fold, *var))
                        && repeats_little(graph, vars, roots, *var, outer.len())
                };
                let few = vars.iter().rposition(is_few).filter(|_| vars.len() > 1);
                let (var, _) = loops.remove(few.unwrap_or(outer.len()));
                let rows = match few {
                    Some(_) => var.extent as usize,
                    None if folds.iter().any(|fold| has_long_rows(graph, self, fold, var)) => 1,
                    None => CHAINS,
                };
                loops.push((var, Role::Rows(rows)));
            }
            return loops;
        }

        let width = self.common_width(graph, &varying);
        if self.is_frugal {
            loops[outer.len()].1 = Role::Lanes(width);
            return loops;
        }
        let along = |var: &Var| {
            exprs().any(|expr| matches!(expr, Expr::Load(at) if is_transposed(at, *var, last)))
        };
        let can_be_rows = |var: &Var| var.extent >= 4 && allows_rows(graph, roots, *var);
        let may_move = |var: &Var| repeats_little(graph, vars, roots, *var, outer.len() - 1);
        let transposed = |var: &Var| along(var) && can_be_rows(var) && may_move(var);
        if let Some(at) = outer.iter().rposition(transposed) {
            let side = if graph.size(roots) > SHORT_BODY / 8 { 4 } else { width.min(16) };
            loops.remove(at);
            loops.insert(outer.len() - 1, (outer[at], Role::Rows(side)));
            loops[outer.len()].1 = Role::Lanes(width.min(16));
            return loops;
        }

        let size: i64 = varying.iter().map(|&node| graph.cost(node)).sum();
        let vectors = match size {
            _ if size > SHORT_BODY => 1,
            _ if !folds.is_empty() && size < SHORT_BODY / 8 => CHAINS,
            _ => 2,
        };
        loops[outer.len()].1 = Role::Lanes(width * vectors);
        // A short row is one long chain of dependent instructions, so several go side by side.
        if let Some(&rows) =
            outer.last().filter(|&var| last.extent <= 2 * width as i64 && can_be_rows(var))
            && graph
                .varying(roots, &[rows])
                .iter()
                .any(|&node| graph.expr(node).as_fold().is_some())
            && folds.is_empty()
            && graph.size(roots) < SHORT_BODY / 4
        {
            loops[outer.len() - 1].1 = Role::Rows(CHAINS);
        }
        loops
    }

    /// The variable that a fold of `rows` rows should put in lanes, and how many, if it may.
    pub fn fold_lanes(self, graph: &Graph, fold: &Fold, rows: usize) -> Option<(Var, usize)> {
        if !self.optimize || !graph.may_reorder(fold) {
            return None;
        }
        let (var, cost) = self.cheapest_var(graph, fold)?;
        let varying = graph.varying(&fold.inputs, &[var]);
        let width = self.common_width(graph, &varying);
        let size: i64 = varying.iter().map(|&node| graph.cost(node)).sum();
        let most = if size > SHORT_BODY / 8 || cost > 8.0 * size as f64 { 2 } else { CHAINS };
        let vectors = (most / rows / fold.inputs.len()).max(if rows > 1 { 2 } else { 1 });
        let vectors = if self.is_frugal { 1 } else { vectors };
        let lanes = (width * vectors).min(var.extent as usize);
        Some((var, if lanes > width { lanes / width * width } else { lanes }))
    }

    /// The variable of a fold along which a vector of steps is cheapest, and what it costs.
    fn cheapest_var(self, graph: &Graph, fold: &Fold) -> Option<(Var, f64)> {
        let costs = fold.vars.iter().rev().map(|&var| (var, self.step_cost(graph, fold, var)));
        costs.filter(|(_, cost)| cost.is_finite()).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The time for a register's worth of a fold's steps, with `var` in the lanes.
    fn step_cost(self, graph: &Graph, fold: &Fold, var: Var) -> f64 {
        let body = graph.varying(&fold.inputs, &fold.vars);
        let width = self.common_width(graph, &body) as i64;
        let cost = |&node: &Node| match graph.expr(node) {
            _ if !graph.depends(node, var) => graph.cost(node) as f64,
            Expr::Row(..) => f64::INFINITY,
            Expr::Fold(inner, _) => inner.length() as f64 * self.step_cost(graph, inner, var),
            Expr::Load(access) => load_cost(access, var, width),
            _ => graph.cost(node) as f64,
        };
        (1.0 + body.iter().map(cost).sum::<f64>()) * width as f64 / var.extent.min(width) as f64
    }

    /// Whether a fold is faster along one of its own variables than along `outer`.
    pub fn prefers_own_lanes(self, graph: &Graph, fold: &Fold, outer: Var) -> bool {
        let Some((var, lanes)) = self.fold_lanes(graph, fold, 1) else { return false };
        let joining = 4.0 * f64::from(lanes.ilog2()) * lanes.min(16) as f64 / fold.length() as f64;
        self.step_cost(graph, fold, var) + joining < self.step_cost(graph, fold, outer)
    }
}

/// Whether a tile may hold several values of `var`. A kept row has room for one, and updates must
/// stay in order.
fn allows_rows(graph: &Graph, roots: &[Node], var: Var) -> bool {
    let is_single = |node| matches!(graph.expr(node), Expr::Row(..) | Expr::Update(..));
    !graph.varying(roots, &[var]).into_iter().any(is_single)
}

/// Whether moving the loop over `var` in to `depth` at most doubles the work. What depends on it is
/// no longer hoisted out of the loops that it passes.
fn repeats_little(graph: &Graph, vars: &[Var], roots: &[Node], var: Var, depth: usize) -> bool {
    let work = |vars| graph.work(&Nest { vars, roots: roots.to_vec() });
    let mut moved = vars.iter().copied().filter(|&other| other != var).collect_vec();
    moved.insert(depth, var);
    work(moved) / 2 <= work(vars.to_vec())
}

/// Whether a fold loads something at each step that is the same for all values of `var`.
pub fn shares_loads(graph: &Graph, fold: &Fold, var: Var) -> bool {
    let is_shared = |node| matches!(graph.expr(node), Expr::Load(_)) && !graph.depends(node, var);
    graph.varying(&fold.inputs, &fold.vars).into_iter().any(is_shared)
}

/// The instructions for a load of `width` lanes along `var`.
pub fn load_cost(access: &Access, var: Var, width: i64) -> f64 {
    match access.offset.stride(var).map(i64::abs) {
        Some(0 | 1) => 1.0,
        Some(stride @ ..=LONGEST_SHUFFLED_STRIDE) => 2.0 * stride as f64,
        _ => 2.5 * width as f64,
    }
}
