//! Cuts loops into numbered blocks, such as the tasks that threads share.

use super::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Var, ceil_div};

/// Work, in scalar instructions, that is too little to repay waking another thread.
const LEAST_PARALLEL_WORK: i64 = 600_000;

/// The work in a task that is large enough to hide its own set-up.
const TASK_WORK: i64 = 50_000;

/// Enough tasks to balance 64 threads.
const MOST_TASKS: i64 = 1024;

/// How many tasks to make of `work` scalar instructions.
pub fn wanted_tasks(work: i64) -> i64 {
    if work < LEAST_PARALLEL_WORK { 1 } else { (work / TASK_WORK).min(MOST_TASKS) & !1 }
}

/// The length, a multiple of `step`, that cuts `extent` into about `pieces` even pieces.
pub fn block_length(extent: i64, pieces: i64, step: i64) -> i64 {
    ceil_div(ceil_div(extent, step), pieces.max(1)) * step
}

/// Variables, outermost first, each with the length of its blocks.
#[derive(Clone, Debug, Default)]
pub struct Grid(pub Vec<(Var, i64)>);

impl Grid {
    /// Cuts the outermost of `loops` into about `wanted` blocks.
    pub fn of(loops: impl IntoIterator<Item = (Var, i64)>, wanted: i64) -> Self {
        let mut grid = Self::default();
        for (var, step) in loops {
            if 2 * grid.count() > wanted {
                break;
            }
            grid.0.push((var, block_length(var.extent, ceil_div(wanted, grid.count()), step)));
        }
        grid
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|&(var, length)| ceil_div(var.extent, length)).product()
    }

    /// Whether a loop over `var` can take steps of `step` within each block.
    pub fn cuts_at_multiples(&self, var: Var, step: i64) -> bool {
        self.0.iter().all(|&(cut, length)| cut != var || length >= var.extent || length % step == 0)
    }

    /// The most of `role` that a loop over `var` can take within each block.
    pub fn fit(&self, var: Var, role: Role) -> Role {
        let mut roles = std::iter::successors(Some(role), |role| role.halved());
        roles.find(|role| self.cuts_at_multiples(var, role.step())).unwrap_or(Role::Plain)
    }

    /// The most values of `var` in one block.
    pub fn length(&self, var: Var) -> i64 {
        let cut = self.0.iter().find(|(cut, _)| *cut == var);
        cut.map_or(var.extent, |&(_, length)| length.min(var.extent))
    }

    /// The values that block `number` covers.
    pub fn block<'e>(&self, number: Lanes<'e>) -> Block<'e> {
        let mut inner = self.count();
        let span = |&(var, length): &(Var, i64)| {
            let count = ceil_div(var.extent, length);
            inner /= count;
            if count == 1 {
                return (var, Span::Whole);
            }
            let position = (number.unsigned() / inner % count).signed();
            let start = position * length;
            (
                var,
                if length == 1 {
                    Span::At(position)
                } else {
                    Span::Part(start, (start + length).min(var.extent))
                },
            )
        };
        Block(self.0.iter().map(span).collect())
    }

    /// Runs `body` for each of the `blocks`, with its number.
    pub fn each<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        blocks: Span<'e>,
        body: &mut dyn FnMut(&mut Evaluator<'e>, Lanes<'e>, &Block<'e>),
    ) {
        let var = evaluator.graph.var(self.count());
        let span = if self.count() == 1 { Span::Whole } else { blocks };
        evaluator.each(&[Loop { var, span, role: Role::Plain }], &mut |evaluator| {
            let number = evaluator.binding(var);
            body(evaluator, number, &self.block(number));
        });
    }
}

/// One block of a grid.
pub struct Block<'e>(Vec<(Var, Span<'e>)>);

impl<'e> Block<'e> {
    /// The loop over the block's share of `var`, which is all of it if the grid does not cut it.
    pub fn over(&self, var: Var, role: Role) -> Loop<'e> {
        let span =
            self.0.iter().find(|(cut, _)| *cut == var).map_or(Span::Whole, |&(_, span)| span);
        Loop { var, span, role }
    }
}
