//! Peels loops into segments within which the guards are decided.
//!
//! A padding or a concatenation tests its index at every element. Cut at the right places, the
//! loop over a stencil's rows becomes two thin borders and an interior that tests nothing.

use itertools::Itertools;

use super::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::graph::index::{Index, Var, ceil_div};
use crate::codegen::graph::{Bound, Expr, Graph, Guard, Memory, Node};

/// How many instructions the cuts of one loop may add to a kernel.
const GROWTH: i64 = 500;

/// The values `start..start + var.extent` of a loop, and its roots in terms of `var`.
struct Segment {
    start: i64,
    var: Var,
    roots: Vec<Node>,
}

/// Runs `loops` around the stores `roots`. A store goes inside those loops that it depends on.
pub fn emit<'e>(evaluator: &mut Evaluator<'e>, loops: &[Loop<'e>], roots: &[Node], peel: bool) {
    emit_within(evaluator, loops, roots, if peel { GROWTH } else { -1 });
}

fn emit_within<'e>(evaluator: &mut Evaluator<'e>, loops: &[Loop<'e>], roots: &[Node], growth: i64) {
    let graph = &evaluator.graph;
    let (inside, here): (Vec<_>, Vec<_>) = roots.iter().partition(|&&root| {
        let repeats = matches!(graph.expr(root), Expr::Update(..));
        loops.iter().any(|over| repeats || graph.depends(root, over.var))
    });
    if let Some((&outer, inner)) = loops.split_first().filter(|_| !inside.is_empty()) {
        let vector =
            evaluator.processor.machine.common_lanes(graph, &graph.varying(&inside, &[outer.var]));
        let granule = if matches!(outer.role, Role::Vector(_)) { vector } else { 1 };
        let may_cut = matches!(outer.span, Span::Whole) || !must_keep_to_span(graph, &inside);
        let whole = Segment { start: 0, var: outer.var, roots: inside };
        let mut left = if may_cut { growth } else { -1 };
        for segment in cut(&mut evaluator.graph, whole, granule, &mut left) {
            // Borders are not worth more code.
            let growth =
                if 4 * segment.var.extent > outer.var.extent { growth } else { growth.min(0) };
            let over = share(evaluator, outer, &segment);
            evaluator.each(&[over], &mut |this| emit_within(this, inner, &segment.roots, growth));
        }
    }
    evaluator.write(&here);
}

/// Whether a task must do exactly its own span of a loop, which the tiles of a segment overrun. Its
/// scratch memory holds no other values, and another task may be updating the elements beyond.
fn must_keep_to_span(graph: &Graph, roots: &[Node]) -> bool {
    graph.reachable(roots).into_iter().map(|node| graph.expr(node)).any(|expr| {
        matches!(expr, Expr::Update(..))
            || expr.access().is_some_and(|access| matches!(access.memory, Memory::Scratch(_)))
    })
}

/// The loop over those tiles of `segment` that start within the span of `outer`.
fn share<'e>(evaluator: &Evaluator<'e>, outer: Loop<'e>, segment: &Segment) -> Loop<'e> {
    if segment.var == outer.var || matches!(outer.span, Span::Whole) {
        return Loop { var: segment.var, ..outer };
    }
    let ((start, end), step) = (evaluator.limits(outer), outer.role.step());
    let first = ((start - segment.start).max(0) + (step - 1)) / step * step;
    let span = Span::Part(first, (end - segment.start).min(segment.var.extent));
    Loop { var: segment.var, span, role: outer.role }
}

/// Cuts a segment in two, and so on, for as long as there is `growth` left.
fn cut(graph: &mut Graph, whole: Segment, granule: i64, growth: &mut i64) -> Vec<Segment> {
    let Segment { start, var, ref roots } = whole;
    let varying = graph.varying(roots, &[var]);
    let bounds =
        varying.iter().filter_map(|&node| graph.expr(node).guard()).flat_map(Guard::bounds);
    let places = bounds.filter_map(|bound| edges(bound, var, granule)).flatten();
    let middlemost = places
        .filter(|at| (1..var.extent).contains(at))
        .min_by_key(|at| (2 * at - var.extent).abs());
    let Some(at) = middlemost.filter(|_| *growth >= 0 && var.extent > granule) else {
        return vec![whole];
    };

    let halves = [(0, at), (at, var.extent - at)].map(|(offset, extent)| {
        let part = graph.var(extent);
        let roots = graph.substitute(roots, &[(var, Index::from(part) + offset)]);
        Segment { start: start + offset, var: part, roots }
    });
    let added = halves.iter().map(|half| graph.size(&half.roots)).sum::<i64>() - graph.size(roots);
    // A cut that adds no more than a store only deals the parts of a concatenation out.
    if added > *growth + 2 * roots.len() as i64 {
        return vec![whole];
    }
    *growth = (*growth - added).max(0);
    halves.into_iter().flat_map(|half| cut(graph, half, granule, growth)).collect_vec()
}

/// The first value of `var` from which `bound` is sure to hold, and the one after the last.
///
/// In a long loop of vectors, a narrow border is widened to one of them, which keeps the interior
/// aligned.
fn edges(bound: &Bound, var: Var, granule: i64) -> Option<[i64; 2]> {
    let stride = bound.index.stride(var).filter(|&stride| stride != 0)?;
    let rest = bound.index.clone() - Index::from(var) * stride;
    let (low, high) = (-rest.least(), bound.size - 1 - rest.most());
    let (low, high) = if stride > 0 { (low, high) } else { (-high, -low) };
    let mut first = ceil_div(low.max(0), stride.abs());
    let mut end = (high.div_euclid(stride.abs()) + 1).min(var.extent);
    if var.extent >= 4 * granule {
        if (1..granule).contains(&first) {
            first = granule;
        }
        if (1..granule).contains(&(var.extent - end)) {
            end -= end % granule;
        }
    }
    (first < end).then_some([first, end])
}
