//! The general schedule: loops over the result, around whatever the graph says.
//!
//! It can do every fusion but a scan or a sort. The loops over the result are numbered from 0, and
//! the numbers go on with the loops inside the graph: those of its folds and kept rows.

mod candidates;
mod cost;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::candidates::{candidates, tasks};
use super::blocking::{Blocking, Role};
use super::{SCRATCH_HEADER_BYTES, most_steps};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Graph, LONGEST_SHUFFLED_STRIDE, Memory, Nest, Node};
use crate::codegen::schedule::text::{illegal, is_default, legal};
use crate::types::{ALIGNMENT, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Loops {
    /// Whether the last loop is written out first, into stores of several elements each. It then
    /// has no number.
    #[serde(skip_serializing_if = "is_default")]
    pub interleave: bool,
    /// Every loop over the result, the outermost first.
    pub order: Vec<Loop>,
    /// The loops inside the graph that have lanes or rows of their own.
    #[serde(skip_serializing_if = "is_default")]
    pub inner: Vec<Loop>,
    /// If given, a task leaves the totals of its folds in scratch memory, and computes the results
    /// from them in these loops. So `softplus(matrix @ vector)` has lanes in both steps.
    #[serde(skip_serializing_if = "is_default")]
    pub epilogue: Vec<Loop>,
    /// Whether borders are peeled off, so that the interior of a stencil tests nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub peel: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Loop {
    pub axis: usize,
    /// The values that one task covers, if not all.
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub unroll: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub lanes: Option<i64>,
    /// For a fold: how many bytes ahead to ask for what it reads.
    #[serde(skip_serializing_if = "is_default")]
    pub prefetch: Option<i64>,
}

impl Loop {
    pub fn new(axis: usize, role: Role, task: Option<i64>) -> Self {
        let plain = Self { axis, task, ..Self::default() };
        match role {
            Role::Plain => plain,
            Role::Unroll(count) => Self { unroll: Some(count), ..plain },
            Role::Vector(count) => Self { lanes: Some(count), ..plain },
        }
    }

    fn role(self) -> Result<Role> {
        Ok(match (self.unroll, self.lanes) {
            (None, None) => Role::Plain,
            (Some(count), None) => Role::Unroll(most_steps(count)?),
            (None, Some(count)) => Role::Vector(most_steps(count)?),
            _ => {
                return Err(illegal(format_args!(
                    "loop {} is both unrolled and in lanes",
                    self.axis
                )));
            }
        })
    }

    /// The loops over `vars` in this `order`, and the tasks that it cuts them into.
    pub fn resolve(order: &[Self], vars: &[Var]) -> Result<(Vec<(Var, Role)>, Blocking)> {
        let extents = vars.iter().map(|var| var.extent).collect_vec();
        let is_whole = order.iter().map(|it| it.axis).sorted().eq(0..vars.len());
        legal!(is_whole, "it must name each loop once; their extents are {extents:?}");
        legal!(order.iter().filter(|it| it.lanes.is_some()).count() <= 1, "two loops have lanes");
        legal!(
            order.iter().filter(|it| it.unroll.is_some()).count() <= 1,
            "two loops are unrolled"
        );
        let (mut loops, mut tasks) = (Vec::new(), Blocking::default());
        for &entry in order {
            let (axis, var, role) = (entry.axis, vars[entry.axis], entry.role()?);
            legal!(entry.prefetch.is_none(), "loop {axis} is no fold, and so cannot prefetch");
            if let Some(length) = entry.task.filter(|&length| length < var.extent) {
                let is_even = length > 0 && length % role.step() == 0;
                legal!(is_even, "a task of loop {axis} is no multiple of its step");
                tasks.0.push((var, length));
            }
            loops.push((var, role));
        }
        Ok((loops, tasks))
    }

    /// The inverse of [`Self::resolve`].
    pub fn describe(loops: &[(Var, Role)], tasks: &Blocking, vars: &[Var]) -> Vec<Self> {
        let axis = |var| vars.iter().position(|&other| other == var).expect("it is of the nest");
        loops.iter().map(|&(var, role)| Self::new(axis(var), role, tasks.cut(var))).collect()
    }
}

/// Loops, the outermost first, and the stores inside them.
#[derive(Clone, Debug)]
pub struct Band {
    pub loops: Vec<(Var, Role)>,
    pub roots: Vec<Node>,
}

/// A loop inside the graph that has lanes, or is unrolled to transpose what it loads.
#[derive(Clone, Copy, Debug)]
pub struct InnerLoop {
    pub role: Role,
    pub prefetch_bytes: Option<i64>,
}

impl InnerLoop {
    pub fn lanes(self) -> Option<i64> {
        matches!(self.role, Role::Vector(_)).then(|| self.role.step())
    }
}

pub type InnerLoops = FxHashMap<Var, InnerLoop>;

/// The plan for [`Loops`]. Each task does its share of each band in turn.
#[derive(Clone, Debug)]
pub struct LoopNest {
    pub tasks: Blocking,
    pub bands: Vec<Band>,
    pub inner: InnerLoops,
    pub peel: bool,
    pub origin: Option<Origin>,
    pub scratch_bytes: usize,
}

/// A variable by which a task finds memory of its own.
#[derive(Clone, Debug)]
pub enum Origin {
    /// It stands for the number of the task.
    Task(Var),
    /// It stands for the negative of the offset of the task's first point, in a block of `vars`.
    Block { origin: Var, vars: Vec<Var> },
}

/// Whether the tasks of a scatter can update the same element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collisions {
    Possible,
    /// Its indices are unique, or each task has a copy of its own.
    RuledOut,
}

impl LoopNest {
    pub fn plan(graph: &mut Graph, nest: &Nest, loops: &Loops, meet: Collisions) -> Result<Self> {
        let nest = match loops.interleave {
            true => interleaved(graph, nest).ok_or_else(|| illegal("it cannot interleave"))?,
            false => nest.clone(),
        };
        let (order, tasks) = Loop::resolve(&loops.order, &nest.vars)?;
        for (axis, &var) in nest.vars.iter().enumerate() {
            let is_free = tasks.cut(var).is_none() || allows_tasks(graph, &nest.roots, var, meet);
            legal!(is_free, "tasks of loop {axis} would write the same elements");
        }
        let inner = inner_loops(graph, &nest, loops)?;
        let whole = Band { loops: order, roots: nest.roots.clone() };
        let mut plan = Self::of(whole, inner, loops.peel);
        plan.tasks = tasks;
        if !loops.epilogue.is_empty() {
            let (epilogue, cuts) = Loop::resolve(&loops.epilogue, &nest.vars)?;
            let fits = epilogue.iter().all(|it| plan.tasks.cuts_at_multiples(it.0, it.1.step()));
            legal!(fits && cuts.0.is_empty(), "the epilogue does not fit the tasks");
            let folds = staged_folds(graph, &nest).ok_or_else(|| illegal("it has no epilogue"))?;
            plan.stage(graph, &nest, &folds, epilogue);
        }
        plan.bands.iter().try_for_each(|band| band.check(graph, &nest.vars))?;
        Ok(plan)
    }

    /// One band as one task.
    pub fn of(band: Band, inner: InnerLoops, peel: bool) -> Self {
        let (tasks, bands) = (Blocking::default(), vec![band]);
        Self { tasks, bands, inner, peel, origin: None, scratch_bytes: 0 }
    }

    /// Makes the band store `folds` in scratch memory, and adds one that computes the results.
    fn stage(&mut self, graph: &mut Graph, nest: &Nest, folds: &[Node], loops: Vec<(Var, Role)>) {
        let lengths = nest.vars.iter().map(|&var| self.tasks.length(var)).collect_vec();
        let point = nest.vars.iter().map(|&var| var.into()).collect_vec();
        let (origin, count) = (graph.var(2), lengths.iter().product::<i64>() as usize);
        let offset = Index::linear(&point, &lengths) + origin;
        let (mut stores, mut roots) = (Vec::new(), nest.roots.clone());
        for &fold in folds {
            let (ty, start) = (graph.ty(fold), SCRATCH_HEADER_BYTES + self.scratch_bytes);
            self.scratch_bytes += (count * ty.bytes()).next_multiple_of(ALIGNMENT);
            let access = Access::new(Memory::Scratch(start), offset.clone());
            stores.push(graph.add(Expr::Store(access.clone(), vec![fold]), ty));
            let total = graph.add(Expr::Load(access), ty);
            roots = graph.replace(&roots, fold, total);
        }
        self.bands[0].roots = stores;
        self.bands.push(Band { loops, roots });
        self.origin = Some(Origin::Block { origin, vars: nest.vars.clone() });
    }

    /// The schedule that gives this plan for `nest`.
    fn describe(&self, graph: &Graph, nest: &Nest, interleave: bool) -> Loops {
        let inner =
            (nest.vars.len()..).zip(graph.inner_vars(&nest.roots)).filter_map(|(axis, var)| {
                let InnerLoop { role, prefetch_bytes } = *self.inner.get(&var)?;
                Some(Loop { prefetch: prefetch_bytes, ..Loop::new(axis, role, None) })
            });
        let whole = Blocking::default();
        let epilogue = self.bands.get(1).map(|it| Loop::describe(&it.loops, &whole, &nest.vars));
        Loops {
            interleave,
            order: Loop::describe(&self.bands[0].loops, &self.tasks, &nest.vars),
            inner: inner.collect(),
            epilogue: epilogue.unwrap_or_default(),
            peel: self.peel,
        }
    }
}

impl Band {
    fn check(&self, graph: &Graph, vars: &[Var]) -> Result<()> {
        for (axis, &var) in vars.iter().enumerate() {
            match self.loops.iter().find(|it| it.0 == var).map(|it| it.1) {
                Some(Role::Vector(_)) => {
                    legal!(
                        allows_lanes(graph, &self.roots, vars, var),
                        "loop {axis} cannot have lanes"
                    )
                }
                Some(Role::Unroll(_)) => {
                    legal!(
                        allows_unrolling(graph, &self.roots, var),
                        "loop {axis} cannot be unrolled"
                    )
                }
                _ => {}
            }
        }
        let order = self.loops.iter().map(|it| it.0);
        let keeps_order = !has_updates(graph, &self.roots) || order.eq(vars.iter().copied());
        legal!(keeps_order, "the updates of a scatter must stay in order");
        Ok(())
    }
}

fn inner_loops(graph: &Graph, nest: &Nest, loops: &Loops) -> Result<InnerLoops> {
    let (vars, nodes) = (graph.inner_vars(&nest.roots), graph.reachable(&nest.roots));
    let has_rows = loops.order.iter().chain(&loops.epilogue).any(|it| it.unroll.is_some());
    let mut inner = InnerLoops::default();
    for &entry @ Loop { axis, task, prefetch, .. } in &loops.inner {
        let var = axis.checked_sub(nest.vars.len()).and_then(|at| vars.get(at));
        let (Some(&var), None, role) = (var, task, entry.role()?) else {
            return Err(illegal(format_args!("loop {axis} is no inner loop")));
        };
        for &owner in nodes.iter().filter(|&&node| graph.expr(node).own_vars().contains(&var)) {
            let own = graph.expr(owner).own_vars().iter().filter_map(|it| inner.get(it));
            let is_first = !own.map(|it| it.role.depth()).contains(&role.depth());
            match role {
                Role::Vector(lanes) => legal!(
                    is_first && allows_own_lanes(graph, owner, var) && lanes <= var.extent,
                    "loop {axis} cannot have {lanes} lanes"
                ),
                _ => legal!(
                    is_first && !has_rows && allows_own_rows(graph, owner),
                    "loop {axis} cannot be unrolled"
                ),
            }
        }
        legal!(prefetch.is_none_or(|it| (0..1 << 30).contains(&it)), "it prefetches too far");
        inner.insert(var, InnerLoop { role, prefetch_bytes: prefetch });
    }
    Ok(inner)
}

fn has_updates(graph: &Graph, roots: &[Node]) -> bool {
    roots.iter().any(|&root| matches!(graph.expr(root), Expr::Update(..)))
}

/// Whether the loop over `var`, which is one of `vars`, may go in the lanes.
pub fn allows_lanes(graph: &Graph, roots: &[Node], vars: &[Var], var: Var) -> bool {
    // Only the innermost keeps updates in order, and one that is the same in all lanes would be
    // done only once.
    let is_in_order = |&root: &Node| {
        !matches!(graph.expr(root), Expr::Update(..))
            || vars.last() == Some(&var) && vars.iter().all(|&var| graph.depends(root, var))
    };
    let mut varying = graph.varying(roots, &[var]).into_iter().map(|it| graph.expr(it));
    roots.iter().all(is_in_order)
        && varying.all(|it| !it.needs_one_at_a_time(var) || it.is_scattered(var))
}

/// A kept row has room for one value of `var`, and updates must stay in order.
fn allows_unrolling(graph: &Graph, roots: &[Node], var: Var) -> bool {
    let is_row = |node| matches!(graph.expr(node), Expr::Row(..));
    !has_updates(graph, roots) && !graph.varying(roots, &[var]).into_iter().any(is_row)
}

fn allows_tasks(graph: &Graph, roots: &[Node], var: Var, meet: Collisions) -> bool {
    roots.iter().all(|&root| match graph.expr(root) {
        update @ Expr::Update(..) => {
            meet == Collisions::RuledOut || update.updates_own_elements(var)
        }
        _ => graph.depends(root, var),
    })
}

/// Whether the fold or the kept row `owner` may put its own `var` in the lanes.
fn allows_own_lanes(graph: &Graph, owner: Node, var: Var) -> bool {
    let expr = graph.expr(owner);
    let body = graph.varying(&expr.operands(), &[var]);
    expr.as_fold().is_none_or(|fold| graph.may_reorder(fold))
        && !body.into_iter().any(|node| graph.expr(node).needs_one_at_a_time(var))
}

/// Whether `owner` is a fold with no loop inside, whose steps may come in any order.
fn allows_own_rows(graph: &Graph, owner: Node) -> bool {
    graph.expr(owner).as_fold().is_some_and(|fold| {
        let body = graph.varying(&fold.inputs, &fold.vars);
        graph.may_reorder(fold) && !body.into_iter().any(|node| graph.is_loop(node))
    })
}

/// `nest` with its short last loop written out into stores of several elements each.
fn interleaved(graph: &mut Graph, nest: &Nest) -> Option<Nest> {
    let &[.., next, last] = &nest.vars[..] else { return None };
    let is_dense = |&root: &Node| {
        matches!(graph.expr(root), Expr::Store(Access { offset, .. }, _)
            if offset.stride(last) == Some(1) && offset.stride(next) == Some(last.extent))
    };
    let is_row = |&node: &Node| matches!(graph.expr(node), Expr::Row(..));
    let has_rows = graph.varying(&nest.roots, &[last]).iter().any(is_row);
    if last.extent > LONGEST_SHUFFLED_STRIDE || has_rows || !nest.roots.iter().all(is_dense) {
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

/// The folds that the roots read directly, the last first, if each result has its own.
fn staged_folds(graph: &Graph, nest: &Nest) -> Option<Vec<Node>> {
    let &last = nest.vars.last()?;
    let epilogue =
        graph.reachable_if(&nest.roots, |node| graph.depends(node, last) && !graph.is_loop(node));
    let read = epilogue.iter().flat_map(|&node| graph.expr(node).operands());
    let folds = read.filter(|&node| graph.is_loop(node) && graph.depends(node, last));
    let folds = folds.sorted().rev().dedup().collect_vec();
    let is_once_each = |&node: &Node| {
        matches!(graph.expr(node), Expr::Store(..) | Expr::Fold(..))
            && graph.vars(node).len() == nest.vars.len()
    };
    (!folds.is_empty() && nest.roots.iter().chain(&folds).all(is_once_each)).then_some(folds)
}
