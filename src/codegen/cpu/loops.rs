//! The general kernel: loops over the result, around whatever the graph says.

use super::evaluate::Evaluator;
use super::peel;
use crate::codegen::schedule::cpu::{Band, LoopNest, Origin};

pub fn emit(evaluator: &mut Evaluator, nest: &LoopNest) {
    evaluator.processor.inner = nest.inner.clone();
    if nest.scratch_bytes > 0 {
        evaluator.reserve(nest.scratch_bytes);
    }
    evaluator.each_task(&nest.tasks, &mut |evaluator, number, task| {
        let origin = nest.origin.as_ref().map(|origin| match origin {
            Origin::Task(var) => (*var, number),
            Origin::Block { origin, vars } => {
                let step =
                    |outer, &var| outer * nest.tasks.length(var) + evaluator.start(task, var);
                (*origin, -vars.iter().fold(evaluator.number(0), step))
            }
        });
        evaluator.bind(origin.as_slice(), |evaluator| {
            for Band { loops, roots } in &nest.bands {
                peel::emit(evaluator, &task.loops(loops), roots, nest.peel);
            }
        });
    });
}
