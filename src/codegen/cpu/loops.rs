//! The general kernel: loops over the result, around whatever the graph says.
//!
//! It is right for every fusion, and fast for elementwise code, transposes, row reductions,
//! windows, gathers and scatters.

use itertools::Itertools;

use super::evaluate::{Evaluator, Role};
use super::grid::{Grid, wanted_tasks};
use super::segments;
use crate::codegen::evaluate::LONGEST_SHUFFLED_STRIDE;
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Expr, Graph, Nest, Node, volume};

/// Work, in scalar instructions, of which a kernel is better inlined than called.
pub const MOST_INLINE_WORK: i64 = 1500;

/// Work that even short code does in the few microseconds that a call from Python takes.
pub const MOST_FRUGAL_WORK: i64 = 16 * MOST_INLINE_WORK;

/// So few elements are computed as scalars, which then stay in registers between inlined kernels.
const MOST_SCALAR_ELEMENTS: i64 = 8;

/// An innermost loop that is no longer than this is written out, and the next goes in the lanes.
const LONGEST_INTERLEAVE: i64 = 4;

/// The side of the squares, in elements, in which a large transpose stays within the cache.
const TRANSPOSE_BLOCK: i64 = 128;

/// Emits `nest`, and gives the number of tasks.
pub fn emit(evaluator: &mut Evaluator, mut nest: Nest) -> i64 {
    let (graph, machine) = (&mut evaluator.graph, evaluator.machine);
    if machine.optimize {
        let has_loops = graph.reachable(&nest.roots).iter().any(|&node| graph.is_loop(node));
        let is_tiny =
            volume(&nest.vars) <= MOST_SCALAR_ELEMENTS && graph.work(&nest) < MOST_INLINE_WORK / 4;
        if is_tiny && !has_loops {
            for roots in graph.unroll(&nest.roots, &nest.vars) {
                evaluator.write(&roots);
            }
            return 1;
        }
        let width = machine.common_width(graph, &graph.reachable(&nest.roots));
        nest = interleave(graph, &nest, width as i64).unwrap_or(nest);
    }
    let tiling = machine.tiling(graph, &nest.vars, &nest.roots);
    let grid = if machine.optimize { tasks(graph, &nest, &tiling) } else { Grid::default() };
    grid.each(evaluator, evaluator.tasks(), &mut |evaluator, _, block| {
        let loops = tiling.iter().map(|&(var, role)| block.over(var, role)).collect_vec();
        segments::emit(evaluator, &loops, &nest.roots);
    });
    grid.count()
}

/// `nest` with a very short innermost loop written out into stores of several elements each.
fn interleave(graph: &mut Graph, nest: &Nest, width: i64) -> Option<Nest> {
    let &[.., next, last] = &nest.vars[..] else { return None };
    let is_dense = |&root: &Node| {
        matches!(graph.expr(root), Expr::Store(access, _)
            if access.offset.stride(last) == Some(1) && access.offset.stride(next) == Some(last.extent))
    };
    // A longer row may leave half the lanes idle, and have enough arithmetic to repay the shuffles.
    let arithmetic: i64 =
        graph.varying(&nest.roots, &[last]).into_iter().map(|node| graph.cost(node)).sum();
    let is_wasteful = last.extent <= LONGEST_SHUFFLED_STRIDE.min(width / 2)
        && arithmetic >= 20
        && next.extent >= 4 * width;
    let is_short = last.extent <= LONGEST_INTERLEAVE && next.extent >= 2 * LONGEST_INTERLEAVE;
    let fits = graph.size(&nest.roots) * last.extent.max(LONGEST_INTERLEAVE) <= 800;
    if !(is_short || is_wasteful) || !fits || !nest.roots.iter().all(is_dense) {
        return None;
    }
    let points = graph.unroll(&nest.roots, &[last]);
    let join = |at: usize| {
        let values = points.iter().map(|roots| graph.expr(roots[at]).operands()[0]).collect();
        let access = graph.expr(points[0][at]).access()?.clone();
        Some(graph.add(Expr::Store(access, values), graph.ty(nest.roots[at])))
    };
    let roots = (0..nest.roots.len()).map(join).collect::<Option<_>>()?;
    Some(Nest { vars: nest.vars[..nest.vars.len() - 1].to_vec(), roots })
}

fn tasks(graph: &Graph, nest: &Nest, tiling: &[(Var, Role)]) -> Grid {
    let nodes = graph.reachable(&nest.roots);
    let has_vectors = tiling.iter().any(|(_, role)| matches!(role, Role::Lanes(_)))
        || nodes.iter().any(|&node| graph.is_loop(node));
    let wanted = wanted_tasks(graph.work(nest).saturating_mul(if has_vectors { 1 } else { 8 }));

    // Cutting a loop would repeat what is hoisted out of it, and race on a hoisted store.
    let is_shared = |var: Var, depth: usize| {
        nodes.iter().any(|&node| match graph.expr(node) {
            Expr::Store(..) => !graph.depends(node, var),
            Expr::Update(..) => !graph.expr(node).updates_own_elements(var),
            Expr::Fold(..) | Expr::Row(..) => {
                let outer = &tiling[..depth];
                graph.vars(node).iter().all(|free| outer.iter().any(|(var, _)| var == free))
            }
            _ => false,
        })
    };
    let free = tiling.iter().enumerate().filter(|&(depth, &(var, _))| !is_shared(var, depth));
    let free = free.map(|(_, &(var, role))| (var, role)).collect_vec();

    if let [ref outer @ .., (rows, Role::Rows(_)), (lanes, Role::Lanes(_))] = free[..]
        && wanted > 1
        && rows.extent.min(lanes.extent) > TRANSPOSE_BLOCK
    {
        let squares = [(rows, TRANSPOSE_BLOCK), (lanes, TRANSPOSE_BLOCK)];
        return Grid(outer.iter().map(|&(var, _)| (var, 1)).chain(squares).collect());
    }
    // Threads keep to whole cache lines of their own.
    let step = |role: Role| {
        if matches!(role, Role::Lanes(_)) {
            role.step().max(64) / role.step() * role.step()
        } else {
            role.step()
        }
    };
    Grid::of(free.into_iter().map(|(var, role)| (var, step(role))), wanted)
}
