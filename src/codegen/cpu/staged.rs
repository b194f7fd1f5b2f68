//! The kernel for folds along rows that much arithmetic follows, as in `softplus(matrix @ vector)`.
//!
//! A fold that takes the lanes itself gives one total at a time, so what follows would be scalar
//! code. Here a task first leaves its totals in scratch memory, and then takes them a vector at a time.

use itertools::Itertools;

use super::evaluate::{Evaluator, Role};
use super::grid::{Grid, block_length, wanted_tasks};
use super::scratch::Scratch;
use super::segments;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Expr, Graph, Nest, Node, volume};

/// Fewer instructions than this after the folds cost no more than the trip through memory.
const SHORTEST_EPILOGUE: i64 = 12;

/// Beside folds of so many times its work, scalar code does not matter.
const NEGLIGIBLE_SHARE: i64 = 128;

/// Tasks take whole vectors of totals.
const TASK_STEP: i64 = 64;

/// A task does at least so many times the work that it repeats of other tasks.
const REPEATED_SHARE: i64 = 8;

/// Emits `nest` and gives the number of tasks, if it gains by two stages.
pub fn emit(evaluator: &mut Evaluator, nest: &Nest) -> Option<i64> {
    let (graph, machine) = (&mut evaluator.graph, evaluator.machine);
    let &last = nest.vars.last().filter(|last| machine.optimize && last.extent >= 8)?;
    let folds = outermost_folds(graph, nest, last)?;
    let tiling = machine.tiling(graph, &nest.vars, &folds);
    if tiling.iter().any(|(_, role)| matches!(role, Role::Lanes(_))) {
        return None;
    }
    let totals = task_step(graph, nest, last);
    let step = |&(var, role): &(Var, Role)| (var, if var == last { totals } else { role.step() });
    let grid = Grid::of(tiling.iter().map(step), wanted_tasks(graph.work(nest)));
    let lengths = nest.vars.iter().map(|&var| grid.length(var)).collect_vec();
    let offset = Index::linear(&nest.vars.iter().map(|&var| var.into()).collect_vec(), &lengths);

    let (origin, mut stores, mut rest) = (graph.var(2), Vec::new(), nest.roots.clone());
    for fold in folds {
        let ty = evaluator.graph.ty(fold);
        let bytes = lengths.iter().product::<i64>() * ty.bytes() as i64;
        let Scratch { access, .. } = Scratch::sharing(origin, evaluator, bytes, offset.clone());
        let graph = &mut evaluator.graph;
        stores.push(graph.add(Expr::Store(access.clone(), vec![fold]), ty));
        let total = graph.add(Expr::Load(access), ty);
        rest = graph.replace(&rest, fold, total);
    }
    let stages = [(tiling, stores), (machine.tiling(&evaluator.graph, &nest.vars, &rest), rest)];
    grid.each(evaluator, evaluator.tasks(), &mut |evaluator, _, block| {
        let first =
            nest.vars.iter().zip(&lengths).fold(evaluator.number(0), |outer, (&var, &length)| {
                outer * length + evaluator.limits(block.over(var, Role::Plain)).0
            });
        evaluator.bind(&[(origin, -first)], |evaluator| {
            for (tiling, roots) in &stages {
                let over = |&(var, role): &(Var, Role)| block.over(var, grid.fit(var, role));
                segments::emit(evaluator, &tiling.iter().map(over).collect_vec(), roots);
            }
        });
    });
    Some(grid.count())
}

/// The fewest values of `last` for a task. Every task repeats the folds that are hoisted out of
/// that loop.
fn task_step(graph: &Graph, nest: &Nest, last: Var) -> i64 {
    let is_outer = |var: &Var| *var != last && nest.vars.contains(var);
    let mut roots = graph.reachable(&nest.roots);
    roots.retain(|&node| {
        let vars = graph.vars(node);
        graph.is_loop(node) && !vars.is_empty() && vars.iter().all(is_outer)
    });
    let hoisted = graph.work(&Nest { vars: nest.vars.clone(), roots });
    let pieces = graph.work(nest) / REPEATED_SHARE / hoisted.max(1);
    block_length(last.extent, pieces, TASK_STEP)
}

/// The folds that the roots read directly, the last first, if what follows them is worth vectors.
fn outermost_folds(graph: &Graph, nest: &Nest, last: Var) -> Option<Vec<Node>> {
    let epilogue =
        graph.reachable_if(&nest.roots, |node| graph.depends(node, last) && !graph.is_loop(node));
    let read = epilogue.iter().flat_map(|&node| graph.expr(node).operands());
    let folds = read.filter(|&node| graph.is_loop(node) && graph.depends(node, last));
    let folds = folds.sorted().rev().dedup().collect_vec();

    let is_once_each = |&node: &Node| {
        matches!(graph.expr(node), Expr::Store(..) | Expr::Fold(..))
            && graph.vars(node).len() == nest.vars.len()
    };
    let size: i64 = epilogue.into_iter().map(|node| graph.cost(node)).sum();
    let is_worthwhile = !folds.is_empty()
        && nest.roots.iter().chain(&folds).all(is_once_each)
        && size >= SHORTEST_EPILOGUE
        && size * NEGLIGIBLE_SHARE >= graph.work(nest) / volume(&nest.vars).max(1);
    is_worthwhile.then_some(folds)
}
