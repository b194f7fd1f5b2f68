//! The sums of a task, while they wait in scratch memory for further blocks of k.
//!
//! Like a total in registers, one in memory takes a bounded number of terms. It is then added to
//! one of a higher level, and starts afresh.

use std::iter::successors;

use itertools::{Itertools, izip};

use crate::codegen::cpu::evaluate::{Evaluator, Loop};
use crate::codegen::cpu::scratch::Scratch;
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::evaluate::SUM_BLOCK;
use crate::codegen::graph::index::{Index, Var, round_up};
use crate::codegen::graph::{Access, Combiner};
use crate::codegen::schedule::cpu::{Gemm, Unit};
use crate::types::ElementType;

pub struct Sums {
    pub origin: Var,
    /// From the lowest: where the sums lie, and how many blocks of k each of their terms stands for.
    levels: Vec<(Access, i64)>,
    blocks: i64,
    combiner: Combiner,
    ty: ElementType,
}

impl Sums {
    pub fn new(evaluator: &mut Evaluator, gemm: &Gemm) -> Self {
        let product = &gemm.product;
        let (graph, blocks) = (&mut evaluator.graph, gemm.depths.count());
        let (ty, combiner) = (graph.ty(product.sum), product.fold(graph).combiner.clone());
        let offset = product.m.map_or(0.into(), |m| Index::from(m) * gemm.pitch()) + product.n;
        let (origin, bytes) = (
            graph.var(2),
            round_up(gemm.height, gemm.granule()) * gemm.pitch() * ty.bytes() as i64,
        );
        let higher = |&weight: &i64| {
            Some(weight * SUM_BLOCK).filter(|&next| next < blocks && combiner.rounds(&[ty]))
        };
        let level =
            |weight| (Scratch::sharing(origin, evaluator, bytes, offset.clone()).access, weight);
        // Tiles overwrite what they store to, so theirs is a level that is handed on after each block.
        let fresh = (gemm.unit == Unit::Tiles && blocks > 1).then_some(1);
        let levels = fresh.into_iter().chain(successors(Some(1), higher)).map(level).collect();
        Self { origin, levels, blocks, combiner, ty }
    }

    /// Where the sums over one block go.
    pub fn lowest(&self) -> &Access {
        &self.levels[0].0
    }

    /// Where the sums lie after the last block.
    pub fn complete(&self) -> &Access {
        &self.levels[self.levels.len() - 1].0
    }

    /// Takes in one row of the sums over the `nth` block of k.
    pub fn add<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        nth: Lanes<'e>,
        row: usize,
        term: Element<'e>,
    ) {
        self.add_at(evaluator, 0, nth, row, term);
    }

    /// After the `nth` block, hands on the sums of each level that is full. `tiles` cover them.
    pub fn carry<'e>(&self, evaluator: &mut Evaluator<'e>, nth: Lanes<'e>, tiles: &[Loop<'e>]) {
        for (level, ((lower, _), &(_, weight))) in izip!(1.., self.levels.iter().tuple_windows()) {
            let is_due = (nth.unsigned() % weight).eq(weight - 1) | nth.eq(self.blocks - 1);
            evaluator.when(is_due, |evaluator| {
                evaluator.each(tiles, &mut |evaluator| {
                    let term = evaluator.load(lower, self.ty, 0);
                    self.add_at(evaluator, level, nth, 0, term);
                });
            });
        }
    }

    fn add_at<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        level: usize,
        nth: Lanes<'e>,
        row: usize,
        mut term: Element<'e>,
    ) {
        let (access, weight) = &self.levels[level];
        if self.blocks > 1 {
            let since = self
                .levels
                .get(level + 1)
                .map_or(nth, |(_, period)| (nth.unsigned() % *period).signed());
            let old = evaluator.load(access, self.ty, row);
            let both = self.combiner.emit(evaluator.emitter, &[old], &[term])[0];
            term = Element::select(since.lt(*weight), term, both);
        }
        evaluator.store(access, &[term], row);
    }
}
