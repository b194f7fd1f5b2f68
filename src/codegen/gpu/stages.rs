//! Cuts a nest into launches that each keep the device busy, and that repeat little work.
//!
//! A fold that many threads would each compute goes into a launch of its own. One with few results
//! and many steps is cut into parts, whose totals a second launch joins. Neither uses atomics, so
//! the order of a sum depends on the shapes and the target alone.

use std::rc::Rc;

use itertools::{Itertools, izip};

use super::kernels::Kernels;
use super::layout::{Layout, fold_at, folds_over};
use super::team::identity;
use super::{loops, transpose};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Fold, Graph, Nest, Node, volume};

/// Repeated steps of folds that cost less than one more launch.
const NEGLIGIBLE_STEPS: i64 = 1 << 20;

pub fn emit(kernels: &mut Kernels, mut nest: Nest) {
    loop {
        let layout = Layout::choose(kernels, &nest);
        let graph = &kernels.graph;
        let lengths = layout.folds.iter().map(|&node| fold_at(graph, node).length());
        let longest = lengths.chain([volume(&layout.inner)]).max().unwrap_or(1);
        let parts = layout.parts(kernels, longest);
        nest.roots = match (repeated_fold(graph, &nest, &layout), &layout.folds[..]) {
            (Some(node), _) => ahead(kernels, &nest, node),
            (None, &[node]) if parts > 1 && layout.inner.is_empty() => {
                in_parts(kernels, &nest, layout, node, parts)
            }
            (None, &[first, ..]) if parts > 1 => ahead(kernels, &nest, first),
            (None, []) if transpose::emit(kernels, &nest) => return,
            (None, _) => return loops::emit(kernels, &layout, &nest.roots, None),
        };
    }
}

/// A fold that `layout` would compute much more often than it has results.
fn repeated_fold(graph: &Graph, nest: &Nest, layout: &Layout) -> Option<Node> {
    folds_over(graph, nest).into_iter().find(|node| {
        let (results, length) = (volume(graph.vars(*node)), fold_at(graph, *node).length());
        let is_in_rows = graph.vars(*node).iter().all(|var| layout.rows.contains(var));
        let times = volume(if is_in_rows { &layout.rows } else { &nest.vars });
        let repeated = (times - results).saturating_mul(length);
        let is_long_alone = !layout.folds.contains(node) && length > 256;
        times > results
            && (is_long_alone
                || repeated > NEGLIGIBLE_STEPS.max(volume(&nest.vars).saturating_mul(4)))
    })
}

/// Stores of `values` in new scratch memory at each point of `vars`, and loads of them there.
pub fn through_scratch(
    kernels: &mut Kernels,
    vars: &[Var],
    values: &[Node],
) -> (Vec<Node>, Vec<Node>) {
    let pass = |&value: &Node| {
        let ty = kernels.graph.ty(value);
        let memory = kernels.scratch(volume(vars), ty);
        let load = kernels.graph.add(Expr::Load(Access::new(memory, Index::over(vars))), ty);
        (kernels.graph.store(memory, Index::over(vars), value), load)
    };
    values.iter().map(pass).unzip()
}

/// `roots` with `new` in the place of the members of `fold`.
fn replaced(graph: &mut Graph, roots: &[Node], fold: Fold, new: Vec<Node>) -> Vec<Node> {
    let members = graph.members(&Rc::new(fold));
    izip!(members, new).fold(roots.to_vec(), |roots, (old, new)| graph.replace(&roots, old, new))
}

/// Computes the fold at `node` in launches of its own. Gives the roots that load its results.
fn ahead(kernels: &mut Kernels, nest: &Nest, node: Node) -> Vec<Node> {
    let graph = &mut kernels.graph;
    let fold = fold_at(graph, node).clone();
    let vars = nest.vars.iter().copied().filter(|&var| graph.depends(node, var)).collect_vec();
    let members = graph.members(&Rc::new(fold.clone()));
    let (roots, loads) = through_scratch(kernels, &vars, &members);
    emit(kernels, Nest { vars, roots });
    replaced(&mut kernels.graph, &nest.roots, fold, loads)
}

/// Launches the fold at `node` in parts. Gives the roots that fold the totals of the parts.
fn in_parts(
    kernels: &mut Kernels,
    nest: &Nest,
    layout: Layout,
    node: Node,
    parts: i64,
) -> Vec<Node> {
    let fold = fold_at(&kernels.graph, node).clone();
    let part = kernels.graph.var(parts);
    let inputs = totals_of_parts(kernels, layout, &fold, part);
    let totals = kernels.graph.looped_fold(Fold { vars: vec![part], inputs, ..fold.clone() });
    replaced(&mut kernels.graph, &nest.roots, fold, totals)
}

/// Launches a kernel that does each `part` of the steps of `fold`. Gives the loads of its totals.
pub fn totals_of_parts(
    kernels: &mut Kernels,
    mut layout: Layout,
    fold: &Fold,
    part: Var,
) -> Vec<Node> {
    let initial = identity(&mut kernels.graph, fold).unwrap_or_else(|| fold.initial.clone());
    let members = kernels.graph.members(&Rc::new(Fold { initial, ..fold.clone() }));
    layout.rows.insert(if layout.is_across { 0 } else { layout.rows.len() }, part);
    layout.folds = vec![members[0]];
    let (stores, loads) = through_scratch(kernels, &layout.rows, &members);
    loops::emit(kernels, &layout, &stores, Some(part));
    loads
}
