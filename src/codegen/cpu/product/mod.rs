//! The kernels for matrix products, convolutions and sums down columns.

mod panels;
mod sums;

use itertools::Itertools;

use self::panels::Packed;
use self::sums::Sums;
use super::evaluate::{Evaluator, Role, Span};
use super::ranges::Ranges;
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Expr, Fold, Memory, volume};
use crate::codegen::schedule::cpu::{Gemm, NextBlock, Orientation};
use crate::types::ElementType::I64;

/// Emits the kernel that packs the panels which all threads share.
pub fn emit_packing(evaluator: &mut Evaluator, gemm: &Gemm) {
    let shared = gemm.panels.as_ref().and_then(|panels| panels.shared.as_ref());
    let ((_, tasks), panels) =
        shared.zip(Packed::new(evaluator, gemm)).expect("it has shared panels");
    evaluator.each_task(tasks, &mut |evaluator, _, task| {
        let batch = gemm.product.batch.iter().map(|&var| task.over(var, Role::Plain)).collect_vec();
        evaluator.each(&batch, &mut |evaluator| panels.pack(evaluator, task));
    });
}

pub fn emit<'e>(evaluator: &mut Evaluator<'e>, gemm: &Gemm) {
    let (product, panels) = (&gemm.product, Packed::new(evaluator, gemm));
    let mut fold = product.fold(&evaluator.graph).clone();
    if let Some(panels) = &panels {
        let packed = panels.load(evaluator);
        fold.inputs = evaluator.graph.replace(&fold.inputs, product.right, packed);
    }
    let sums = gemm.epilogue.as_ref().map(|_| Sums::new(evaluator, gemm));
    let kernel = GemmEmitter { gemm, product, fold, panels, sums };

    let ((begin, end), row_tasks) = (evaluator.task_range(), gemm.row_tasks());
    let columns = match gemm.task_rows {
        None => Span::Whole,
        Some(_) => Span::Part(begin / row_tasks, (end + (row_tasks - 1)) / row_tasks),
    };
    evaluator.each_block(&gemm.columns, columns, &mut |evaluator, number, block| {
        let extent = product.row_count();
        let (first, last) = match gemm.task_rows.filter(|_| row_tasks > 1) {
            Some(rows) => {
                let row = |task: Lanes<'e>| (task - number * row_tasks) * rows;
                (row(begin).max(0), row(end).min(extent))
            }
            None => (evaluator.number(0), evaluator.number(extent)),
        };
        let Some(m) = product.m.filter(|_| row_tasks > 1 || gemm.height < extent) else {
            return kernel.block(evaluator, number, block);
        };
        if gemm.height >= extent {
            return kernel.block(evaluator, number, &block.and(m, Span::Part(first, last)));
        }
        evaluator.count((first, last, gemm.height), |evaluator, top| {
            let rows = Span::Part(top, (top + gemm.height).min(last));
            kernel.block(evaluator, number, &block.and(m, rows));
        });
    });
}

struct GemmEmitter<'a> {
    gemm: &'a Gemm,
    product: &'a Orientation,
    /// The fold, reading the panels if there are any.
    fold: Fold,
    panels: Option<Packed<'a>>,
    /// Where the sums wait, unless the results are stored straight from registers.
    sums: Option<Sums>,
}

impl GemmEmitter<'_> {
    /// Does a block of m in the block of n that has this `number`.
    fn block<'e>(&self, evaluator: &mut Evaluator<'e>, number: Lanes<'e>, block: &Ranges<'e>) {
        let Self { gemm, product, .. } = self;
        let outer = product.outer().map(|var| block.over(var, Role::Plain)).collect_vec();
        let origin = self.sums.as_ref().map(|sums| {
            let row = product.m.map_or(evaluator.number(0), |m| evaluator.start(block, m));
            (sums.origin, -(row * gemm.pitch() + evaluator.start(block, product.n)))
        });
        evaluator.each(&outer, &mut |evaluator| {
            evaluator.bind(origin.as_slice(), |evaluator| {
                evaluator.each_block(&gemm.depths, Span::Whole, &mut |evaluator, nth, depths| {
                    let block = block.with(depths);
                    self.pack_once(evaluator, number, &block);
                    self.multiply(evaluator, &block, nth);
                });
                self.finish(evaluator, block);
            });
        });
    }

    /// Packs this thread's panels, unless its last block has left the same ones.
    fn pack_once<'e>(&self, evaluator: &mut Evaluator<'e>, number: Lanes<'e>, block: &Ranges<'e>) {
        let Self { gemm, product, .. } = self;
        let Some(panels) = self.panels.as_ref().filter(|_| gemm.packs_privately()) else { return };
        let repeats = volume(&product.repeats);
        let is_used_once = repeats * gemm.row_tasks() == 1 && gemm.height >= product.row_count();
        if is_used_once || gemm.depths.count() > 1 {
            return panels.pack(evaluator, block);
        }
        let (header, key) = (evaluator.base(Memory::Scratch(0)), number / repeats + 1);
        evaluator.when(header.load(I64, 1).ne(key), |evaluator| {
            header.store(key);
            panels.pack(evaluator, block);
        });
    }

    /// Sums the `nth` block of k for each tile of the block.
    fn multiply<'e>(&self, evaluator: &mut Evaluator<'e>, block: &Ranges<'e>, nth: Lanes<'e>) {
        let Self { gemm, product, fold, .. } = self;
        let rows = product.m.map(|m| block.over(m, Role::Unroll(gemm.rows)));
        let columns = block.over(product.n, Role::Vector(gemm.lanes));
        let step = |&var: &Var| (block.over(var, Role::Plain), gemm.depths.length(var));
        let steps = fold.vars.iter().map(step).collect_vec();
        let ty = evaluator.graph.ty(product.sum);
        let is_partial = gemm.depths.count() > 1;
        let identity = fold.combiner.identity(evaluator.emitter, &[ty]).filter(|_| is_partial);

        evaluator.each(&rows.into_iter().chain([columns]).collect_vec(), &mut |evaluator| {
            let rows = 0..evaluator.rows(product.m.as_slice());
            let lanes = evaluator.lane_count(&[product.n]);
            let start = |row| {
                let initial = evaluator.value(fold.initial[0], row);
                let later = |one: &Vec<_>| Element::select(nth.eq(0), initial, one[0]);
                identity.as_ref().map_or(initial, later).splat(lanes)
            };
            let start = rows.map(start).collect();
            let totals =
                evaluator.bind(self.next_block(evaluator, block).as_slice(), |evaluator| {
                    let sum = |evaluator: &mut Evaluator<'e>| {
                        evaluator.accumulate(fold, &steps, start, &gemm.prefetches.loads)
                    };
                    match &self.panels {
                        Some(panels) => panels.at_panel(evaluator, block, sum),
                        None => sum(evaluator),
                    }
                });
            for (row, total) in totals.into_iter().enumerate() {
                match &self.sums {
                    Some(sums) => sums.add(evaluator, nth, row, total),
                    None => evaluator.remember(product.sum, row, total),
                }
            }
            if self.sums.is_none() {
                evaluator.write(&product.roots);
            }
        });
        if let Some(sums) = &self.sums {
            let rows = product.m.map(|m| block.over(m, Role::Plain));
            sums.carry(evaluator, nth, &rows.into_iter().chain([columns]).collect_vec());
        }
    }

    /// The distance to what the current tile prefetches of the next block's source.
    fn next_block<'e>(
        &self,
        evaluator: &Evaluator<'e>,
        block: &Ranges<'e>,
    ) -> Option<(Var, Lanes<'e>)> {
        let Self { gemm, product, .. } = self;
        let NextBlock { distance, along_n, along_k, share } = gemm.prefetches.next_block?;
        let tile =
            product.m.map_or(evaluator.number(0), |m| evaluator.binding(m)).unsigned() / gemm.rows;
        let turn = (tile % ceil_div(gemm.lanes, share)).signed() * (share * along_n);
        let (k, length) = gemm.depths.0[gemm.depth_var];
        let first = evaluator.start(block, k);
        let sideways = gemm.width * along_n - first * along_k;
        Some((distance, turn + sideways.unless((first + length).lt(k.extent), length * along_k)))
    }

    /// Computes the block's results from its sums.
    fn finish<'e>(&self, evaluator: &mut Evaluator<'e>, block: &Ranges<'e>) {
        let Some((sums, loops)) = self.sums.as_ref().zip(self.gemm.epilogue.as_ref()) else {
            return;
        };
        let (graph, sum) = (&mut evaluator.graph, self.product.sum);
        let kept = graph.add(Expr::Load(sums.complete().clone()), graph.ty(sum));
        let roots = graph.replace(&self.product.roots, sum, kept);
        evaluator.each(&block.loops(loops), &mut |evaluator| evaluator.write(&roots));
    }
}
