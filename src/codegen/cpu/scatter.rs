//! The two kernels of a scatter whose updates are partitioned by where they go.

use itertools::Itertools;

use super::evaluate::{Evaluator, Loop, Role, Span};
use super::peel;
use crate::codegen::emit::Lanes;
use crate::codegen::schedule::cpu::{Band, Blocking, Buckets};
use crate::types::ElementType::{I32, I64};

/// The first launch: it fills the buckets, or does the whole scatter if there are few threads.
pub fn fill(evaluator: &mut Evaluator, buckets: &Buckets) {
    if let Some((threads, Band { loops, roots })) = &buckets.direct {
        let (begin, end) = evaluator.task_range();
        let loops = loops.iter().map(|&(var, role)| Loop::whole(var, role)).collect_vec();
        let is_first = evaluator.threads().lt(*threads) & begin.eq(0) & end.gt(0);
        evaluator.when(is_first, |this| {
            peel::emit(this, &loops, roots, true);
        });
    }
    with_many_threads(evaluator, buckets, sort_entries);
}

/// The second launch.
pub fn apply(evaluator: &mut Evaluator, buckets: &Buckets) {
    with_many_threads(evaluator, buckets, apply_entries);
}

fn with_many_threads(
    evaluator: &mut Evaluator,
    buckets: &Buckets,
    emit: fn(&mut Evaluator, &Buckets),
) {
    let threads = buckets.direct.as_ref().map_or(0, |&(threads, _)| threads);
    let has_enough = evaluator.threads().ge(threads);
    evaluator.when(has_enough, |this| emit(this, buckets));
}

/// Each task does a counting sort of its own entries, into its own slots.
fn sort_entries<'e>(evaluator: &mut Evaluator<'e>, buckets: &Buckets) {
    let Buckets { entry, slot, count, .. } = *buckets;
    evaluator.reserve((count + 1) as usize * I32.bytes());
    let (cursors, starts) = (evaluator.base(buckets.cursors), evaluator.base(buckets.starts));
    let all = (evaluator.number(0), evaluator.number(count + 1), 1);
    let advance = |evaluator: &mut Evaluator<'e>| {
        let cursor = cursors.offset(evaluator.value(buckets.bucket, 0).part().cast(I64), I32);
        let next = cursor.load(I32, 1);
        cursor.store(next + 1);
        next.cast(I64)
    };
    evaluator.each_task(&buckets.parts, &mut |evaluator, part, task| {
        let entries = [task.over(entry, Role::Plain)];
        evaluator.count(all, |this, at| cursors.offset(at, I32).store(this.emitter.int(I32, 0)));
        evaluator.each(&entries, &mut |this| _ = advance(this));

        let first = vec![evaluator.start(task, entry).cast(I32).into()];
        evaluator.repeat(all, first, |_, at, first| {
            let (cursor, first) = (cursors.offset(at, I32), first[0].part());
            let size = cursor.load(I32, 1);
            cursor.store(first);
            starts.offset(part * (count + 1) + at, I32).store(first);
            vec![(first + size).into()]
        });
        evaluator.each(&entries, &mut |this| {
            let next = advance(this);
            this.bind(&[(slot, next)], |this| this.write(&buckets.stores));
        });
    });
}

/// Each task applies the entries of one bucket, part by part.
fn apply_entries<'e>(evaluator: &mut Evaluator<'e>, buckets: &Buckets) {
    let (starts, tasks) = (evaluator.base(buckets.starts), evaluator.graph.var(buckets.count));
    let window =
        buckets.apply.loops.iter().map(|&(var, role)| Loop::whole(var, role)).collect_vec();
    let parts = (evaluator.number(0), evaluator.number(buckets.parts.count()), 1);
    evaluator.each_task(&Blocking(vec![(tasks, 1)]), &mut |evaluator, bucket, _| {
        evaluator.count(parts, |evaluator, part| {
            let start = |bucket: Lanes<'e>| {
                starts.offset(part * (buckets.count + 1) + bucket, I32).load(I32, 1).cast(I64)
            };
            let span = Span::Part(start(bucket), start(bucket + 1));
            evaluator.each(&[Loop { var: buckets.slot, span, role: Role::Plain }], &mut |this| {
                buckets.ahead.iter().for_each(|&load| this.prefetch(load, 1));
                this.each(&window, &mut |this| this.write(&buckets.apply.roots));
            });
        });
    });
}
