//! Split-k: cuts a long fold with few results into parts, whose totals a second launch joins.
//!
//! ```text
//! y[i] = fold k: f(i, k)      partial[p, i] = fold j: f(i, p * length + j)
//!                             y[i] = fold p: partial[p, i]
//! ```
//!
//! The parts are fixed when compiling, so the result does not depend on the number of threads.

use std::rc::Rc;

use itertools::Itertools;

use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Fold, Graph, Nest, Node, volume};
use crate::codegen::schedule::text::{illegal, legal};
use crate::codegen::schedule::{LINE_BYTES, Workspace};
use crate::types::Result;

/// The fold of `nest` that has the most steps in all, if those may be taken in parts.
pub fn longest_fold(graph: &Graph, nest: &Nest) -> Option<Node> {
    let steps =
        |&node: &Node| volume(graph.vars(node)).saturating_mul(graph.fold_at(node).length());
    let node = graph.outermost_folds(nest).into_iter().max_by_key(steps)?;
    let fold = graph.fold_at(node);
    // A combiner that rounds starts each of its blocks from the initial value anyway.
    let is_blocked = fold.combiner.rounds(&graph.types(&fold.initial)) && fold.vars.len() == 1;
    (graph.may_reorder(fold) || is_blocked && !fold.is_ordered).then_some(node)
}

/// The nests for the parts of `steps` steps each, and for their joining.
pub fn split(
    graph: &mut Graph,
    workspace: &mut Workspace,
    nest: &Nest,
    steps: i64,
) -> Result<[Nest; 2]> {
    let node = longest_fold(graph, nest).ok_or_else(|| illegal("it has no fold to split"))?;
    let fold = graph.fold_at(node).clone();
    let (at, length) = cut(&fold.vars, steps)?;
    let (outer, var, inner) = (&fold.vars[..at], fold.vars[at], &fold.vars[at + 1..]);
    let count = var.extent / length;
    legal!(volume(outer) * count > 1 && steps > 1, "a split needs several parts of several steps");

    // The steps from `first` on, of which there are `length` along the loop that is cut.
    let stretch = |graph: &mut Graph, outer: &[Index], first: Index, length: i64| {
        let (own, index) = graph.sweep(&[length]);
        let (fresh, inner_index) = graph.sweep(&inner.iter().map(|it| it.extent).collect_vec());
        let values = [outer, &[first + index[0].clone()], &inner_index].concat();
        let values = fold.vars.iter().copied().zip(values).collect_vec();
        ([own, fresh].concat(), graph.substitute(&fold.inputs, &values))
    };
    let extents = outer.iter().map(|var| var.extent).chain([count]).collect_vec();
    let (parts, part) = graph.sweep(&extents);
    let (vars, inputs) = stretch(graph, &part[..at], part[at].clone() * length, length);
    let initial = graph.identity(&fold).unwrap_or_else(|| fold.initial.clone());
    let totals = graph.looped_fold(Fold { vars, inputs, initial: initial.clone(), ..fold.clone() });
    let results = nest.vars.iter().copied().filter(|&var| graph.depends(node, var));
    let vars = parts.iter().copied().chain(results).collect_vec();
    let (roots, loads) = workspace.carry(graph, &vars, &totals);
    let first = graph.fit_loops(Nest { vars, roots });

    let mut totals = graph.looped_fold(Fold { vars: parts, inputs: loads, ..fold.clone() });
    if let rest @ 1.. = var.extent % length {
        let (around, index) = graph.sweep(&extents[..at]);
        let (vars, inputs) = stretch(graph, &index, (count * length).into(), rest);
        let vars = [around, vars].concat();
        // A fold may use its initial value several times, so the totals cannot be that.
        let left_over = graph.fold(Fold { vars, inputs, initial, ..fold.clone() });
        totals = graph.combine(&fold.combiner, &totals, &left_over);
    }
    let roots = graph.replace_fold(&nest.roots, &Rc::new(fold), &totals);
    Ok([first, graph.fit_loops(Nest { vars: nest.vars.clone(), roots })])
}

/// Which of the loops over `vars` a block of `steps` steps cuts, and how many values it has there.
pub fn cut(vars: &[Var], steps: i64) -> Result<(usize, i64)> {
    let inner = |at: usize| volume(&vars[at + 1..]);
    let at = (0..vars.len()).find(|&at| inner(at) <= steps);
    let at = at.filter(|&at| steps % inner(at) == 0 && steps <= volume(&vars[at..]));
    let extents = vars.iter().map(|var| var.extent).collect_vec();
    let refusal = || illegal(format_args!("{steps} steps are no block of a fold over {extents:?}"));
    at.map(|at| (at, steps / inner(at))).ok_or_else(refusal)
}

/// The steps in each part of a fold over `vars` that has about `parts` parts, and leaves few over.
pub fn part_steps(vars: &[Var], parts: i64) -> Option<i64> {
    let steps = volume(vars) / parts;
    let at = (0..vars.len()).find(|&at| volume(&vars[at + 1..]) <= steps)?;
    let (extent, inner) = (vars[at].extent, volume(&vars[at + 1..]));
    let count = extent / (steps / inner);
    // Without a remainder there is less code, and whole cache lines keep vectors aligned.
    let fault = |length: &i64| (extent % length, length * inner % (LINE_BYTES / 4) != 0);
    let lengths = (count..=(count + count / 2).min(extent)).map(|count| extent / count);
    lengths.min_by_key(fault).map(|length| length * inner)
}
