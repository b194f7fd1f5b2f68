//! Reshapes loops to fit the indices inside them, keeping the order of the iterations.

use std::rc::Rc;

use itertools::Itertools;

use super::index::{Index, Var};
use super::{Combiner, Expr, Fold, Graph, Node, Step, volume};

/// The longest fold that is written out, and the most instructions that this may take.
pub const LONGEST_UNROLLED_FOLD: i64 = 27;
const LARGEST_UNROLLED_FOLD: i64 = 200;

/// Loops, outermost first, and what is evaluated inside them.
#[derive(Clone, Debug)]
pub struct Nest {
    pub vars: Vec<Var>,
    pub roots: Vec<Node>,
}

impl Graph {
    /// Splits a loop where that removes divisions, and joins loops that only ever act as one.
    pub fn fit_loops(&mut self, mut nest: Nest) -> Nest {
        while let Some(split) = self.split_loop(&nest) {
            nest = split;
        }
        for at in (1..nest.vars.len()).rev() {
            let (outer, inner) = (nest.vars[at - 1], nest.vars[at]);
            if self
                .indices(&nest.roots, &[outer, inner])
                .iter()
                .all(|i| act_as_one(i, outer, inner))
            {
                let joined = self.var(outer.extent * inner.extent);
                let indices = [(outer, 0.into()), (inner, joined.into())];
                nest.roots = self.substitute(&nest.roots, &indices);
                nest.vars.splice(at - 1..=at, [joined]);
            }
        }
        nest
    }

    /// The indices in `roots` of nodes that depend on one of `vars`.
    fn indices(&self, roots: &[Node], vars: &[Var]) -> Vec<Index> {
        let nodes = self.varying(roots, vars);
        nodes.into_iter().flat_map(|node| self.expr(node).indices().cloned()).collect()
    }

    fn split_loop(&mut self, nest: &Nest) -> Option<Nest> {
        let divisions = |graph: &Self, nest: &Nest| -> Vec<(Index, i64)> {
            let indices = graph.indices(&nest.roots, &nest.vars);
            let all = indices.iter().flat_map(Index::atoms).filter_map(|atom| atom.division());
            let ours = all.filter(|(index, _)| index.vars().iter().any(|v| nest.vars.contains(v)));
            ours.map(|(index, by)| (index.clone(), by)).collect()
        };
        let before = divisions(self, nest);
        let candidates = before.iter().cartesian_product(nest.vars.iter().enumerate());
        let candidates = candidates.filter_map(|((index, by), (at, var))| {
            let weight = index.weight(*var).abs();
            let period = (weight != 0 && by % weight == 0).then(|| by / weight)?;
            (1 < period && period < var.extent && var.extent % period == 0).then_some((at, period))
        });
        candidates.unique().find_map(|(at, period)| {
            let var = nest.vars[at];
            let (outer, inner) = (self.var(var.extent / period), self.var(period));
            let roots = self.substitute(&nest.roots, &[(var, Index::from(outer) * period + inner)]);
            let mut split = Nest { vars: nest.vars.clone(), roots };
            split.vars.splice(at..=at, [outer, inner]);
            (divisions(self, &split).len() < before.len()).then_some(split)
        })
    }

    /// `roots` at each point of `vars`, in order.
    pub fn unroll(&mut self, roots: &[Node], vars: &[Var]) -> Vec<Vec<Node>> {
        let extents = vars.iter().map(|var| var.extent).collect_vec();
        let at = |point: i64| {
            let values = vars.iter().copied().zip(Index::from(point).unravel(&extents));
            self.substitute(roots, &values.collect_vec())
        };
        (0..volume(vars)).map(at).collect()
    }

    /// The members of a fold's result. A short fold is written out, which lets what is common to
    /// its steps be shared and hoisted.
    pub fn fold(&mut self, fold: Fold) -> Vec<Node> {
        let length = fold.length();
        let varying = self.varying(&fold.inputs, &fold.vars);
        let has_loops = varying.iter().any(|&node| self.is_loop(node));
        let step: i64 = varying.iter().map(|&node| self.cost(node)).sum();
        let is_short = length <= LONGEST_UNROLLED_FOLD
            && length * (step + fold.combiner.cost()) <= LARGEST_UNROLLED_FOLD;
        if length <= 1 || is_short && !has_loops {
            let steps = self.unroll(&fold.inputs, &fold.vars);
            let combine = |total: Vec<_>, next: Vec<_>| self.combine(&fold.combiner, &total, &next);
            return steps.into_iter().fold(fold.initial, combine);
        }
        self.looped_fold(fold)
    }

    /// The members of the result of a fold of several steps, which stays a loop.
    pub fn looped_fold(&mut self, fold: Fold) -> Vec<Node> {
        let Nest { mut vars, roots } = self.fit_loops(Nest { vars: fold.vars, roots: fold.inputs });
        if fold.precision.is_some() && !fold.is_ordered {
            let halves = vars.iter().position(|&var| self.picks_halves(&roots, &vars, var));
            halves.into_iter().for_each(|at| vars[at..].rotate_left(1));
        }
        self.members(&Rc::new(Fold { vars, inputs: roots, ..fold }))
    }

    /// Whether `var`, one of the loops `all`, only says which half of a byte to take. It is then best
    /// innermost.
    pub fn picks_halves(&self, roots: &[Node], all: &[Var], var: Var) -> bool {
        let is_shared = |node: Node| {
            let others = all.iter().filter(|&&other| self.depends(node, other)).count();
            self.expr(node).access().is_some()
                && self.ty(node).bytes() == 1
                && others == all.len() - 1
                && !self.depends(node, var)
        };
        var.extent == 2 && self.varying(roots, all).into_iter().any(is_shared)
    }

    /// The node for each member of the result of `fold`.
    pub fn members(&mut self, fold: &Rc<Fold>) -> Vec<Node> {
        let member = |(at, &initial)| self.add(Expr::Fold(fold.clone(), at), self.ty(initial));
        fold.initial.iter().enumerate().map(member).collect()
    }

    pub fn combine(&mut self, combiner: &Combiner, left: &[Node], right: &[Node]) -> Vec<Node> {
        let function = match combiner {
            Combiner::Monoid(ops) => {
                let apply = |(&op, &a, &b)| self.apply(op, &[a, b], self.ty(a));
                return itertools::izip!(ops, left, right).map(apply).collect();
            }
            Combiner::General(function) => function,
        };
        let mut values = [left, right].concat();
        for step in &function.steps {
            values.push(match step {
                Step::Constant(ty, bits) => self.constant(*ty, *bits),
                Step::Apply(ty, op, operands) => {
                    self.apply(*op, &operands.iter().map(|&at| values[at]).collect_vec(), *ty)
                }
            });
        }
        function.results.iter().map(|&at| values[at]).collect()
    }
}

/// Whether `index` sees the two variables only as `outer * inner.extent + inner`.
fn act_as_one(index: &Index, outer: Var, inner: Var) -> bool {
    let nested = index.atoms().into_iter().filter_map(|atom| Some(atom.division()?.0));
    nested.chain([index]).all(|sum| sum.weight(outer) == sum.weight(inner) * inner.extent)
}
