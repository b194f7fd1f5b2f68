//! The backward analysis.
//!
//! Invariant: one call never taints another. A function is summarised twice: by the parameters that
//! its own ops need, and, for each result, by those that the result is computed from. So a helper
//! that adds sizes in one place and activations in another makes no activation a host input.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use itertools::{Itertools, chain};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::ops::OpKind;
use crate::ir::{Op, Opcode, Value};
use crate::passes::analysis::compile_time::{Leaf, has_platform_index, is_invariant, needed_by};
use crate::passes::analysis::constant::BUDGET;
use crate::passes::refine_shapes::can_compute;
use crate::passes::rewrite::functions::Functions;
use crate::types::{Error, Result, unsupported};

/// The analysis recurses into calls, on a stack of ordinary size.
const MAX_CALL_DEPTH: usize = 200;
/// A longer chain of ops is shown by its two ends.
const MAX_SHOWN: usize = 16;

/// The entry and the calls that have host inputs, with the positions of those.
pub fn find(entry: Op, functions: &Functions) -> Result<FxHashMap<Op, BTreeSet<usize>>> {
    if functions.bound_growth(entry)? > MAX_CALL_DEPTH {
        let error =
            unsupported!("with dynamic shapes, calls can be nested {MAX_CALL_DEPTH} deep at most");
        return Err(entry.blame(error));
    }
    let (needs, sources, marks) = Default::default();
    let mut analysis = Analysis { functions, needs, sources, marks, steps: Vec::new() };
    let parameters = entry.region(0).arguments();
    for (position, step) in analysis.needs_of(entry)? {
        let Some(ty) = Leaf::among(&parameters, position).map(Leaf::ty) else { continue };
        if ty.shape().is_some_and(|shape| shape.count() > BUDGET) {
            let cause = format!(
                "a parameter of type `{ty}`, and a host input has {BUDGET} elements at most"
            );
            return Err(analysis.refusal(step, &cause));
        }
        analysis.mark(entry, position);
    }
    if has_platform_index(entry) {
        analysis.mark(entry, 0);
    }
    Ok(analysis.marks)
}

struct Analysis<'a> {
    functions: &'a Functions,
    /// For each function, the parameters that its own ops need.
    needs: FxHashMap<Op, Parameters>,
    /// For a result of a function, the parameters that it is computed from.
    sources: FxHashMap<(Op, usize), Vec<usize>>,
    marks: FxHashMap<Op, BTreeSet<usize>>,
    steps: Vec<(Op, Option<Step>)>,
}

/// An op that was passed on the way back, which links to the one before it.
#[derive(Clone, Copy)]
struct Step(usize);

/// Leaves of a function's parameters, each with a way in which it was reached.
type Parameters = BTreeMap<usize, Step>;

impl Analysis<'_> {
    fn step(&mut self, op: Op, from: Option<Step>) -> Step {
        self.steps.push((op, from));
        Step(self.steps.len() - 1)
    }

    fn mark(&mut self, op: Op, position: usize) {
        self.marks.entry(op).or_default().insert(position);
    }

    /// Marks an argument of a call, and gives it.
    fn pass_on_host(&mut self, call: Op, position: usize) -> Option<Leaf> {
        self.mark(call, position);
        Leaf::among(&call.operands(), position)
    }

    fn needs_of(&mut self, function: Op) -> Result<Parameters> {
        if let Some(needs) = self.needs.get(&function) {
            return Ok(needs.clone());
        }
        let mut wanted = Vec::new();
        for op in function.nested() {
            let kind = OpKind::of(op)?;
            for value in needed_by(op, &kind)? {
                wanted.push((Leaf::whole(value), self.step(op, None)));
            }
            if let Some(callee) = self.called_by(op, &kind)? {
                for (position, step) in self.needs_of(callee)? {
                    let step = self.step(op, Some(step));
                    wanted.extend(self.pass_on_host(op, position).map(|leaf| (leaf, step)));
                }
            }
        }
        let needs = self.trace(wanted)?;
        self.needs.insert(function, needs.clone());
        Ok(needs)
    }

    fn called_by(&self, op: Op, kind: &OpKind) -> Result<Option<Op>> {
        match kind {
            OpKind::Call { .. } | OpKind::Composite(_) => self.functions.callee(op),
            _ => Ok(None),
        }
    }

    fn sources_of(&mut self, function: Op, result: usize, step: Step) -> Result<Vec<usize>> {
        if let Some(sources) = self.sources.get(&(function, result)) {
            return Ok(sources.clone());
        }
        let returned = Leaf::among(&function.region(0).yielded(), result);
        let sources = self
            .trace(Vec::from_iter(returned.map(|leaf| (leaf, step))))?
            .into_keys()
            .collect_vec();
        self.sources.insert((function, result), sources.clone());
        Ok(sources)
    }

    /// Follows values of one function back to its parameters.
    fn trace(&mut self, mut pending: Vec<(Leaf, Step)>) -> Result<Parameters> {
        let (mut reached, mut seen) = (Parameters::new(), FxHashSet::default());
        while let Some((leaf, step)) = pending.pop() {
            let is_empty = leaf.ty().shape().is_some_and(|shape| shape.count() == 0);
            if is_empty || !seen.insert(leaf) {
                continue;
            }
            let Some(op) = leaf.value.producer().or_else(|| leaf.value.block()?.parent()) else {
                continue;
            };
            if op.is(Opcode::Function) {
                reached.insert(leaf.position_among(&op.region(0).arguments()), step);
                continue;
            }
            let step = self.step(op, Some(step));
            pending.extend(self.inputs_of(leaf, op, step)?.into_iter().map(|input| (input, step)));
        }
        Ok(reached)
    }

    /// What `leaf`, a result of `op` or an argument of its regions, is computed from.
    fn inputs_of(&mut self, leaf: Leaf, op: Op, step: Step) -> Result<Vec<Leaf>> {
        use OpKind::*;
        let kind = OpKind::of(op)?;
        if let Some(callee) = self.called_by(op, &kind)? {
            let sources = self.sources_of(callee, leaf.position_among(&op.results()), step)?;
            return Ok(sources.into_iter().filter_map(|at| self.pass_on_host(op, at)).collect());
        }
        let wholes = |values: Vec<Value>| values.into_iter().map(Leaf::whole).collect_vec();
        let cause = match kind {
            While if is_invariant(op, leaf.value.position(), self.functions) => {
                return Ok(Vec::from_iter(leaf.counterpart(&op.operands())));
            }
            While => "a value that changes from one trip of a loop to the next",
            _ if leaf.value.producer().is_none() => "an argument of a region",
            _ if let Some(operand) = leaf.forwarded(self.functions) => return Ok(vec![operand]),
            GetDimensionSize { .. } => return Ok(Vec::new()),
            Case | If => {
                let given = op
                    .regions()
                    .into_iter()
                    .filter_map(|branch| leaf.counterpart(&branch.yielded()));
                return Ok(chain(wholes(op.operands()), given).collect());
            }
            _ if can_compute(&kind) => return Ok(wholes(op.operands())),
            CustomCall(_) => "a custom call",
            Rng(_) | RngBitGenerator(_) => "a random number",
            Recv(_) | Infeed { .. } => "data that the program receives",
            _ => "an op that is computed only when the program runs",
        };
        Err(self.refusal(step, cause))
    }

    /// The error that shows the way from the op that needs a value to the cause at `end`.
    fn refusal(&self, end: Step, cause: &str) -> Error {
        let back = successors(Some(self.steps[end.0]), |&(_, from)| Some(self.steps[from?.0]));
        let ops = back.map(|(op, _)| op).collect_vec();
        let (&needer, sources) = ops.split_last().expect("a chain has its first op");
        let mut lines =
            sources.iter().rev().map(|&op| format!("\n  from {}", located(op))).collect_vec();
        if let Some(hidden) = lines.len().checked_sub(MAX_SHOWN).filter(|&hidden| hidden > 1) {
            let start = MAX_SHOWN / 2;
            lines.splice(start..start + hidden, [format!("\n  from {hidden} more ops")]);
        }
        needer.blame(unsupported!(
            "{} needs an operand at compile time, but that depends on {cause}{}",
            named(needer),
            lines.concat()
        ))
    }
}

fn named(op: Op) -> String {
    match OpKind::of(op) {
        Ok(OpKind::Call { callee }) => format!("the call of @{callee}"),
        Ok(OpKind::CustomCall(call)) => format!("`{}` @{}", op.name(), call.target),
        _ => format!("`{}`", op.name()),
    }
}

fn located(op: Op) -> String {
    op.location().source().map_or_else(|| named(op), |at| format!("{} at {at}", named(op)))
}
