//! The kernel for a chain of products, such as attention.

use itertools::{Itertools, izip};

use super::emit_stage;
use super::evaluate::{Evaluator, Loop, Role};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::Memory;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::schedule::cpu::{ChainNest, Skipping};
use crate::types::ElementType::{Bool, I64, U8};

pub fn emit<'e>(evaluator: &mut Evaluator<'e>, chain: &ChainNest) {
    evaluator.reserve(chain.scratch_bytes);
    let ((begin, end), blocks) = (evaluator.task_range(), chain.blocks());
    evaluator.count((begin, end, 1), |evaluator, task| {
        let (member, block) = (task / blocks, task % blocks);
        let mut rest = member;
        let digit = |&var: &Var| {
            let digit = rest % var.extent;
            rest = rest / var.extent;
            (var, digit)
        };
        let mut bindings = chain.members.iter().rev().map(digit).collect_vec();
        let header = evaluator.base(Memory::Scratch(0));
        evaluator.when(header.load(I64, 1).ne(member + 1), |evaluator| {
            header.store(member + 1);
            evaluator.bind(&bindings, |evaluator| {
                chain.prologue.iter().for_each(|stage| emit_stage(evaluator, stage));
            });
        });
        bindings.push((chain.first, (block * chain.rows.extent).min(chain.first.extent - 1)));
        evaluator.bind(&bindings, |evaluator| match &chain.skipping {
            Some(skipping) => emit_skipping(evaluator, chain, skipping),
            None => emit_links(evaluator, chain),
        });
    });
}

fn emit_links(evaluator: &mut Evaluator, chain: &ChainNest) {
    for (at, link) in chain.links.iter().enumerate() {
        let mode = (chain.flushed == Some(at)).then(|| evaluator.save_mode()).flatten();
        mode.inspect(|mode| mode.flush(true));
        emit_stage(evaluator, link);
        mode.inspect(|mode| mode.restore());
    }
}

/// Does the links without the masked columns, and then again with them if they turn out to matter.
fn emit_skipping<'e>(evaluator: &mut Evaluator<'e>, chain: &ChainNest, skipping: &Skipping) {
    let Skipping { mask, loops, granule, flags } = skipping;
    let (zero, all) = (evaluator.number(0), evaluator.number(mask.columns[0].extent));
    let [starts, ends] = [&mask.starts, &mask.ends]
        .map(|indices| indices.iter().map(|index: &Index| evaluator.index(index, 0)).collect_vec());
    let start = starts.into_iter().fold(zero, Lanes::max).min(all) / *granule * *granule;
    let end = (ends.into_iter().fold(all, Lanes::min).max(0) + (granule - 1)) / *granule * *granule;

    let [is_finite, is_pending] = flags.map(|flag| evaluator.base(flag));
    is_pending.store(evaluator.emitter.int(U8, 1));
    let attempts = (is_finite.load(U8, 1).eq(0).cast(I64), evaluator.number(2), 1);
    evaluator.count(attempts, |evaluator, attempt| {
        evaluator.when(is_pending.load(U8, 1).ne(0), |evaluator| {
            let (start, end) =
                (attempt.eq(0).select(start, 0), attempt.eq(0).select(end, all).min(all));
            let limits = loops.iter().map(|&(_, scale)| (start / scale, end / scale));
            evaluator.narrowed = izip!(loops.iter().map(|it| it.0), limits).collect();
            emit_links(evaluator, chain);
            evaluator.narrowed.clear();

            let (rows, yes) =
                (Loop::whole(chain.rows, Role::Plain), evaluator.emitter.int(Bool, 1));
            let holds = evaluator.tiles(rows, vec![yes.into()], &mut |evaluator, so_far| {
                vec![(so_far[0].part() & evaluator.value(mask.holds, 0).part()).into()]
            });
            is_pending.store((!holds[0].part() & (start.gt(0) | end.lt(all))).cast(U8));
        });
    });
}
