//! The loop in which later stages are filled while one is read.
//!
//! ```text
//! start to fill all stages but one
//! for each step
//!   wait for the step's copies, and then for the block, which is also done with the step before
//!   start to fill the stage of that one
//!   do the step
//! ```

use itertools::{Itertools, izip};

use super::stage::Feed;
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::Var;

/// What a thread sums up over the steps.
pub type Sums<'e> = Vec<Element<'e>>;

pub struct Pipeline<'a> {
    /// They are in terms of the two variables, which are also bound while a step is done.
    pub feeds: Vec<Feed<'a>>,
    pub step: Var,
    pub stage: Var,
    /// So many steps have sums of their own, which are then joined with those before.
    pub block_steps: Option<i64>,
}

impl Pipeline<'_> {
    /// Does `body` for each step. The stages are free afterwards.
    pub fn run<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        zeros: Sums<'e>,
        join: impl FnOnce(Sums<'e>, Sums<'e>) -> Sums<'e>,
        body: impl FnOnce(&mut Evaluator<'e>, Sums<'e>) -> Sums<'e>,
    ) -> Sums<'e> {
        let [first, lead, end] =
            [0, self.stage.extent - 1, self.step.extent].map(|it| evaluator.number(it));
        evaluator.count((first, lead, 1), |evaluator, number| self.fill(evaluator, number, |_| ()));
        let steps = |evaluator: &mut Evaluator<'e>, first, end| {
            evaluator.repeat((first, end, 1), zeros.clone(), |evaluator, number, sums| {
                self.take_step(evaluator, number, |evaluator| body(evaluator, sums))
            })
        };
        let sums = match self.block_steps.filter(|block| self.step.extent > 2 * block) {
            Some(block) => {
                evaluator.repeat((first, end, block), zeros.clone(), |evaluator, first, totals| {
                    join(totals, steps(evaluator, first, (first + block).min(end)))
                })
            }
            None => steps(evaluator, first, end),
        };
        if self.stage.extent > 1 {
            evaluator.barrier();
        }
        sums
    }

    fn take_step<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        number: Lanes<'e>,
        body: impl FnOnce(&mut Evaluator<'e>) -> T,
    ) -> T {
        let lead = self.stage.extent - 1;
        if lead == 0 {
            self.fill(evaluator, number, |_| ());
        }
        if self.feeds.iter().any(Feed::is_copied) {
            evaluator.wait_for_copies((lead - 1).max(0));
        }
        evaluator.barrier();
        let step = |evaluator: &mut Evaluator<'e>| evaluator.bind(&self.bindings(number), body);
        if lead > 0 {
            return self.fill(evaluator, number + lead, step);
        }
        let outcome = step(evaluator);
        evaluator.barrier();
        outcome
    }

    /// Fills the stage for a step, if there is that step, and does `meanwhile` as its data is on the way.
    fn fill<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        number: Lanes<'e>,
        meanwhile: impl FnOnce(&mut Evaluator<'e>) -> T,
    ) -> T {
        let (copied, fetched): (Vec<_>, Vec<_>) =
            self.feeds.iter().partition(|feed| feed.is_copied());
        let bindings = self.bindings(number);
        if !copied.is_empty() {
            evaluator.when(number.lt(self.step.extent), |evaluator| {
                evaluator
                    .bind(&bindings, |evaluator| copied.iter().for_each(|it| it.copy(evaluator)));
            });
            evaluator.commit_copies();
        }
        // Beyond the last step that one is fetched again, which costs less than a branch.
        let last = [(self.step, number.min(self.step.extent - 1))];
        let values = evaluator
            .bind(&last, |evaluator| fetched.iter().map(|it| it.fetch(evaluator)).collect_vec());
        let outcome = meanwhile(evaluator);
        evaluator.bind(&bindings, |evaluator| {
            izip!(fetched, values).for_each(|(feed, it)| feed.fill(evaluator, &it))
        });
        outcome
    }

    fn bindings<'e>(&self, number: Lanes<'e>) -> [(Var, Lanes<'e>); 2] {
        [(self.step, number), (self.stage, (number.unsigned() % self.stage.extent).signed())]
    }
}
