//! The columns of a chain that a mask known from its indices rules out, as a causal one does.
//!
//! In those columns each kept row holds one value, such as `exp(-inf - most)`. They can be skipped
//! if that value changes no fold, which is checked when running. Otherwise, as in a row that is all
//! masked, the block is computed again with every column. So the results are those of the program.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::index::{Index, Var};
use super::{Combiner, Expr, Fold, Graph, Node};
use crate::ir::ops::{Direction, Elementwise};
use crate::types::ElementType::Bool;

#[derive(Clone, Debug)]
pub struct Mask {
    /// The loops that run over the columns.
    pub columns: Vec<Var>,
    /// For a whole block: the columns below any of `starts` are masked, and so are those from any of
    /// `ends` on.
    pub starts: Vec<Index>,
    pub ends: Vec<Index>,
    /// Whether a row may skip them, as far as it can tell itself.
    pub holds: Node,
    /// Whether the factors that would be multiplied by zero are all finite.
    pub is_finite: Node,
}

impl Mask {
    /// That of the chain `roots`, for a block of `rows`.
    pub fn find(graph: &mut Graph, roots: &[Node], rows: Var) -> Option<Self> {
        let &scores = graph.kept_rows(roots).first()?;
        let &Expr::Row(column, value) = graph.expr(scores) else { return None };
        let mut selects = graph.body(scores).into_iter().rev();
        let (masked, bounds) = selects.find_map(|node| {
            let (otherwise, mut bounds) = masking(graph, node)?;
            let is_linear = |bound: &Index| bound.stride(rows).is_some();
            bounds.retain(|it| is_linear(it) && matches!(it.stride(column), Some(1 | -1)));
            let masked = graph.replace(&[value], node, otherwise)[0];
            (!bounds.is_empty() && !graph.depends(masked, column)).then_some((masked, bounds))
        })?;

        let yes = graph.constant(Bool, 1);
        let (starts, ends) = (Vec::new(), Vec::new());
        let mut mask = Self { columns: vec![column], starts, ends, holds: yes, is_finite: yes };
        for bound in bounds {
            let loosest = if bound.weight(rows) > 0 { rows.extent - 1 } else { 0 };
            let without = |index: Index, var| index.clone() - Index::from(var) * index.weight(var);
            let rest = without(without(bound.clone(), column), rows) + bound.weight(rows) * loosest;
            match bound.weight(column) {
                1 => mask.starts.push(rest * -1),
                _ => mask.ends.push(rest + 1),
            }
        }
        let mut values = FxHashMap::from_iter([(scores, masked)]);
        for node in graph.reachable(roots) {
            if graph.is_loop(node) && node != scores {
                mask.follow(graph, node, &mut values)?;
            }
        }
        let is_in_loop = |&node: &Node| graph.vars(node).iter().any(|it| mask.columns.contains(it));
        let mut reads = graph.reachable(roots);
        reads.retain(|&node| graph.row_read_by(node).is_some());
        reads.iter().all(is_in_loop).then_some(mask)
    }

    /// Takes in a fold or a kept row. `values` has what the rows before it hold where masked.
    fn follow(&mut self, graph: &mut Graph, node: Node, values: &mut Values) -> Option<()> {
        let body = graph.body(node).into_iter();
        let reads = body.filter_map(|load| Some((load, graph.row_read_by(load)?))).collect_vec();
        if reads.is_empty() {
            return graph.expr(node).as_fold().map(drop);
        }
        let &[var] = graph.expr(node).own_vars() else { return None };
        let is_straight =
            |load| graph.expr(load).access().is_some_and(|it| it.offset == var.into());
        if var.extent != self.columns[0].extent || !reads.iter().all(|it| is_straight(it.0)) {
            return None;
        }
        self.columns.push(var);
        let masked = |graph: &mut Graph, mut value: Node| {
            for &(load, row) in reads.iter().rev() {
                value = graph.replace(&[value], load, *values.get(&row)?)[0];
            }
            (!graph.depends(value, var)).then_some(value)
        };
        let (term, neutral) = match graph.expr(node).clone() {
            Expr::Row(_, value) => {
                let value = masked(graph, value)?;
                values.insert(node, value);
                return Some(());
            }
            Expr::Fold(fold, _) => {
                let (Combiner::Monoid(ops), &[input]) = (&fold.combiner, &fold.inputs[..]) else {
                    return None;
                };
                let zero = graph.constant(graph.ty(node), 0);
                match (ops[0], masked(graph, input)) {
                    (Elementwise::Add, Some(term)) => (term, zero),
                    (op @ (Elementwise::Maximum | Elementwise::Minimum), Some(term)) => {
                        (graph.apply(op, &[node, term], graph.ty(node)), node)
                    }
                    (Elementwise::Add, None) => {
                        let [a, b] = graph.factors(input)?;
                        let mut orders = [(a, b), (b, a)].into_iter();
                        let (term, other) =
                            orders.find_map(|(own, other)| Some((masked(graph, own)?, other)))?;
                        self.require_finite(graph, other)?;
                        (term, zero)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let equals = graph.apply(Elementwise::compare(Direction::Eq), &[term, neutral], Bool);
        self.holds = graph.apply(Elementwise::And, &[self.holds, equals], Bool);
        (graph.loop_vars(equals).len() <= 1).then_some(())
    }

    fn require_finite(&mut self, graph: &mut Graph, factor: Node) -> Option<()> {
        let is_plain = !graph.reachable(&[factor]).into_iter().any(|node| graph.is_loop(node));
        let old =
            Some(graph.loop_vars(factor)).filter(|_| is_plain && graph.ty(factor).is_float())?;
        let (vars, index) = graph.sweep(&old.iter().rev().map(|var| var.extent).collect_vec());
        let factor = graph.substitute(&[factor], &old.into_iter().rev().zip(index).collect_vec());
        let inputs = vec![graph.apply(Elementwise::IsFinite, &factor, Bool)];
        let all = Combiner::Monoid(vec![Elementwise::And]);
        self.is_finite = graph.fold(Fold::new(vars, inputs, vec![self.is_finite], all))[0];
        Some(())
    }
}

type Values = FxHashMap<Node, Node>;

/// If `node` is a choice by positions: one of its sides, and indices of which none is negative
/// wherever it takes the other. That side is the one with fewer variables.
fn masking(graph: &Graph, node: Node) -> Option<(Node, Vec<Index>)> {
    let Expr::Apply(Elementwise::Select, operands) = graph.expr(node) else { return None };
    let keeps_true = graph.vars(operands[1]).len() >= graph.vars(operands[2]).len();
    Some((operands[1 + usize::from(keeps_true)], implied(graph, operands[0], keeps_true)))
}

/// Indices that are not negative wherever the boolean `node` has this `value`.
fn implied(graph: &Graph, node: Node, value: bool) -> Vec<Index> {
    use Direction::*;
    let Expr::Apply(op, operands) = graph.expr(node) else { return Vec::new() };
    let both = |a, b| [implied(graph, operands[0], a), b].concat();
    let is_not = |side: usize| *graph.expr(operands[side]) == Expr::Constant((!value).into());
    match (*op, value) {
        (Elementwise::Not, _) => implied(graph, operands[0], !value),
        (Elementwise::And, true) | (Elementwise::Or, false) => {
            both(value, implied(graph, operands[1], value))
        }
        (Elementwise::Select, _) if is_not(2) => both(true, implied(graph, operands[1], value)),
        (Elementwise::Select, _) if is_not(1) => both(false, implied(graph, operands[2], value)),
        (Elementwise::Compare { direction, .. }, _) => {
            let Some((a, b)) = graph.as_index(operands[0]).zip(graph.as_index(operands[1])) else {
                return Vec::new();
            };
            match (direction, value) {
                (Ge, true) | (Lt, false) => vec![a - b],
                (Gt, true) | (Le, false) => vec![a - b - 1],
                (Le, true) | (Gt, false) => vec![b - a],
                (Lt, true) | (Ge, false) => vec![b - a - 1],
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}
