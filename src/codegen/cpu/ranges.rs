//! The loops over the blocks of a [`Blocking`], and over the values in one of them.

use super::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::schedule::cpu::Blocking;

/// The values that one block covers of each variable that is cut.
#[derive(Clone)]
pub struct Ranges<'e>(Vec<(Var, Span<'e>)>);

impl<'e> Ranges<'e> {
    fn of(blocking: &Blocking, number: Lanes<'e>) -> Self {
        let mut inner = blocking.count();
        let span = |&(var, length): &(Var, i64)| {
            let count = ceil_div(var.extent, length);
            inner /= count;
            if count == 1 {
                return (var, Span::Whole);
            }
            let position = (number.unsigned() / inner % count).signed();
            if length == 1 {
                return (var, Span::At(position));
            }
            let start = position * length;
            (var, Span::Part(start, (start + length).min(var.extent)))
        };
        Self(blocking.0.iter().map(span).collect())
    }

    /// The same, and a `span` of one more variable.
    pub fn and(&self, var: Var, span: Span<'e>) -> Self {
        Self([&self.0[..], &[(var, span)]].concat())
    }

    /// The same, and the spans of `other`.
    pub fn with(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    /// The loop over the block's share of `var`, which is all of it if it is not cut.
    pub fn over(&self, var: Var, role: Role) -> Loop<'e> {
        let span = self.0.iter().find(|it| it.0 == var).map_or(Span::Whole, |&(_, span)| span);
        Loop { var, span, role }
    }

    pub fn loops(&self, loops: &[(Var, Role)]) -> Vec<Loop<'e>> {
        loops.iter().map(|&(var, role)| self.over(var, role)).collect()
    }
}

type Body<'a, 'e> = &'a mut dyn FnMut(&mut Evaluator<'e>, Lanes<'e>, &Ranges<'e>);

impl<'e> Evaluator<'e> {
    /// Runs `body` for each of some blocks, with its number.
    pub fn each_block(&mut self, blocking: &Blocking, blocks: Span<'e>, body: Body<'_, 'e>) {
        let var = self.graph.var(blocking.count());
        let span = if var.extent == 1 { Span::Whole } else { blocks };
        self.each(&[Loop { var, span, role: Role::Plain }], &mut |this| {
            let number = this.binding(var);
            body(this, number, &Ranges::of(blocking, number));
        });
    }

    /// Runs `body` for each of the tasks that this call of the kernel is to do.
    pub fn each_task(&mut self, tasks: &Blocking, body: Body<'_, 'e>) {
        self.each_block(tasks, self.tasks(), body);
    }

    /// The first value of `var` in a block.
    pub fn start(&self, ranges: &Ranges<'e>, var: Var) -> Lanes<'e> {
        self.limits(ranges.over(var, Role::Plain)).0
    }
}
