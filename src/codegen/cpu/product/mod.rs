//! The kernels for matrix products, convolutions and sums down columns.

mod panels;
mod sums;
mod tiles;

use itertools::Itertools;

use self::panels::{Packed, source_panel};
use self::sums::Sums;
use self::tiles::Tiles;
use super::evaluate::{Evaluator, Loop, Role, Span};
use super::ranges::Ranges;
use crate::codegen::element::Element;
use crate::codegen::emit::{FloatMode, Lanes};
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Expr, Fold, Memory, volume};
use crate::codegen::schedule::cpu::{Flush, Gemm, NextBlock, Orientation, Side, Stream, Unit};
use crate::types::ElementType::I64;

/// Emits the kernel that packs the panels of one factor, which all threads share.
pub fn emit_packing(evaluator: &mut Evaluator, gemm: &Gemm, side: Side) {
    let plan = gemm.packed(side).expect("the factor is packed");
    let (_, tasks) = plan.shared.as_ref().expect("its panels are shared");
    let panels = Packed::new(evaluator, gemm, plan);
    evaluator.each_task(tasks, &mut |evaluator, _, task| {
        let members = plan.members.iter().map(|&var| task.over(var, Role::Plain)).collect_vec();
        evaluator.each(&members, &mut |evaluator| panels.pack(evaluator, task));
    });
}

pub fn emit(evaluator: &mut Evaluator, gemm: &Gemm) {
    let product = &gemm.product;
    let panels = gemm.panels.iter().map(|plan| Packed::new(evaluator, gemm, plan)).collect_vec();
    let mut fold = product.fold(&evaluator.graph).clone();
    for panels in &panels {
        let packed = panels.load(evaluator);
        fold.inputs = evaluator.graph.replace_operand(&fold.inputs, panels.plan.factor, packed);
    }
    if gemm.packed(Side::Left).is_none() && product.has_padded_left(&evaluator.graph) {
        provide_zeros(evaluator, product);
    }
    let sums = gemm.epilogue.as_ref().map(|_| Sums::new(evaluator, gemm));
    let mode = gemm.flush.and_then(|_| evaluator.save_mode());
    let tiles = (gemm.unit == Unit::Tiles).then(|| Tiles::acquire(evaluator));

    emit_tasks(evaluator, &GemmEmitter { gemm, product, fold, panels, sums, mode, tiles });
    mode.into_iter().for_each(FloatMode::restore);
    tiles.into_iter().for_each(Tiles::release);
    evaluator.zeros = None;
}

/// Fills a row that stands for all of the padding around `left`.
fn provide_zeros(evaluator: &mut Evaluator, product: &Orientation) {
    let (k, ty) = (product.last_k(&evaluator.graph), evaluator.graph.ty(product.sum));
    let memory = Memory::Scratch(evaluator.reserve(k.extent as usize * ty.bytes()));
    let (graph, lanes) = (&mut evaluator.graph, evaluator.processor.machine.lanes(ty));
    let (var, zero) = (graph.var(k.extent), graph.constant(ty, 0));
    let store = graph.store(memory, var.into(), zero);
    evaluator.each(&[Loop::whole(var, Role::Vector(lanes))], &mut |this| this.write(&[store]));
    evaluator.zeros = Some((memory, k));
}

fn emit_tasks<'e>(evaluator: &mut Evaluator<'e>, kernel: &GemmEmitter<'_, 'e>) {
    let GemmEmitter { gemm, product, .. } = kernel;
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

struct GemmEmitter<'a, 'e> {
    gemm: &'a Gemm,
    product: &'a Orientation,
    /// The fold, reading the panels if there are any.
    fold: Fold,
    panels: Vec<Packed<'a>>,
    /// Where the sums wait, unless the results are stored straight from registers.
    sums: Option<Sums>,
    mode: Option<FloatMode<'e>>,
    tiles: Option<Tiles<'e>>,
}

impl<'e> GemmEmitter<'_, 'e> {
    /// Does a block of m in the block of n that has this `number`.
    fn block(&self, evaluator: &mut Evaluator<'e>, number: Lanes<'e>, block: &Ranges<'e>) {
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
                    for panels in self.panels.iter().filter(|it| it.plan.shared.is_none()) {
                        self.pack_once(evaluator, panels, number, &block);
                    }
                    self.flushing(Flush::Block, || self.multiply(evaluator, &block, nth));
                });
                self.finish(evaluator, block);
            });
        });
    }

    /// Packs this thread's panels, unless its last block has left the same ones.
    fn pack_once(
        &self,
        evaluator: &mut Evaluator<'e>,
        panels: &Packed,
        number: Lanes<'e>,
        block: &Ranges<'e>,
    ) {
        let Self { gemm, product, .. } = self;
        let repeats = volume(&product.repeats);
        let is_used_once = repeats * gemm.row_tasks() == 1 && gemm.height >= product.row_count();
        let is_kept =
            gemm.has_header && gemm.depths.count() == 1 && panels.plan.side == Side::Right;
        if is_used_once || !is_kept {
            return panels.pack(evaluator, block);
        }
        let (header, key) = (evaluator.base(Memory::Scratch(0)), number / repeats + 1);
        evaluator.when(header.load(I64, 1).ne(key), |evaluator| {
            header.store(key);
            panels.pack(evaluator, block);
        });
    }

    /// Emits `body` with subnormal numbers counting as zero, if this is where the plan says so.
    fn flushing<T>(&self, around: Flush, body: impl FnOnce() -> T) -> T {
        let mode = self.mode.filter(|_| self.gemm.flush == Some(around));
        mode.inspect(|mode| mode.flush(true));
        let result = body();
        mode.inspect(|mode| mode.flush(false));
        result
    }

    /// Sums the `nth` block of k for each tile of the block.
    fn multiply(&self, evaluator: &mut Evaluator<'e>, block: &Ranges<'e>, nth: Lanes<'e>) {
        let Self { gemm, product, fold, .. } = self;
        let rows = product.m.map(|m| block.over(m, Role::Unroll(gemm.rows)));
        let columns = block.over(product.n, Role::Vector(gemm.lanes));
        let steps = fold.vars.iter().map(|&var| block.over(var, Role::Plain)).collect_vec();
        evaluator.each(&rows.into_iter().chain([columns]).collect_vec(), &mut |evaluator| {
            self.prefetch_results(evaluator, nth);
            let origins = self.panels.iter().map(|panels| panels.origin(evaluator, block));
            let ahead = self.next_block(evaluator, block).into_iter().flatten();
            let ahead = ahead.chain(self.stream(evaluator, block));
            let bindings = ahead.chain(source_panel(evaluator, gemm)).chain(origins).collect_vec();
            match self.tiles.zip(self.sums.as_ref()) {
                Some((tiles, sums)) => evaluator.bind(&bindings, |evaluator| {
                    tiles.sum(evaluator, gemm, fold, &steps, sums.lowest());
                }),
                None => self.sum_in_vectors(evaluator, &bindings, &steps, nth),
            }
        });
        if let Some(sums) = &self.sums {
            let rows = product.m.map(|m| block.over(m, Role::Plain));
            sums.carry(evaluator, nth, &rows.into_iter().chain([columns]).collect_vec());
        }
    }

    /// Sums the `steps` of the `nth` block for the current tile, and hands the totals on.
    fn sum_in_vectors(
        &self,
        evaluator: &mut Evaluator<'e>,
        bindings: &[(Var, Lanes<'e>)],
        steps: &[Loop<'e>],
        nth: Lanes<'e>,
    ) {
        let Self { gemm, product, fold, .. } = self;
        let steps = steps.iter().map(|&over| (over, gemm.depths.length(over.var))).collect_vec();
        let (ty, is_partial) = (evaluator.graph.ty(product.sum), gemm.depths.count() > 1);
        let identity = fold.combiner.identity(evaluator.emitter, &[ty]).filter(|_| is_partial);
        let (rows, columns) =
            (evaluator.rows(product.m.as_slice()), evaluator.lane_count(&[product.n]));
        let (count, lanes) = match gemm.unit {
            Unit::Blocks => (rows.div_ceil(2), 2 * columns.next_multiple_of(2)),
            _ => (rows, columns),
        };
        let start = |row| {
            let initial = evaluator.value(fold.initial[0], row);
            let later = |one: &Vec<_>| Element::select(nth.eq(0), initial, one[0]);
            identity.as_ref().map_or(initial, later).splat(lanes)
        };
        let start = (0..count).map(start).collect();
        let sum =
            |this: &mut Evaluator<'e>| this.accumulate(fold, &steps, start, &gemm.prefetches.loads);
        let totals = self.flushing(Flush::Tile, || evaluator.bind(bindings, sum));
        for row in 0..rows {
            let total = match gemm.unit {
                Unit::Blocks => totals[row / 2].part().row_of_blocks(row % 2, columns).into(),
                _ => totals[row],
            };
            match &self.sums {
                Some(sums) => sums.add(evaluator, nth, row, total),
                None => evaluator.remember(product.sum, row, total),
            }
        }
        if self.sums.is_none() {
            evaluator.write(&product.roots);
        }
    }

    fn prefetch_results(&self, evaluator: &mut Evaluator<'e>, nth: Lanes<'e>) {
        let (loads, rows) =
            (&self.gemm.prefetches.results, evaluator.rows(self.product.m.as_slice()));
        if !loads.is_empty() {
            evaluator.when(nth.eq(self.gemm.depths.count() - 1), |evaluator| {
                loads.iter().for_each(|&load| evaluator.prefetch(load, rows));
            });
        }
    }

    /// The number of the current tile among `count` that take turns.
    fn turn(&self, evaluator: &Evaluator<'e>, count: i64) -> Lanes<'e> {
        let row = self.product.m.map_or(evaluator.number(0), |m| evaluator.binding(m));
        (row.unsigned() / self.gemm.rows % count).signed()
    }

    /// The distance to the current tile's share of what follows in the panels of `right`.
    fn stream(&self, evaluator: &Evaluator<'e>, block: &Ranges<'e>) -> Option<(Var, Lanes<'e>)> {
        let Stream { distance, turns, share, per_depth } = self.gemm.prefetches.stream?;
        let first = evaluator.start(block, self.gemm.depths.0[self.gemm.depth_var].0);
        Some((distance, self.turn(evaluator, turns) * share + first * per_depth))
    }

    /// What leads the current tile to its share of the next block's source.
    fn next_block(
        &self,
        evaluator: &Evaluator<'e>,
        block: &Ranges<'e>,
    ) -> Option<[(Var, Lanes<'e>); 2]> {
        let Self { gemm, fold, .. } = self;
        let NextBlock { distance, along_n, along_k, share, parts, lag } =
            gemm.prefetches.next_block?;
        let turn = self.turn(evaluator, parts * ceil_div(gemm.lanes, share)).unsigned();
        let (k, length) = gemm.depths.0[gemm.depth_var];
        let first = evaluator.start(block, k);
        let sideways = gemm.width * along_n - first * along_k;
        let next = sideways.unless((first + length).lt(k.extent), length * along_k);
        let last = fold.vars[fold.vars.len() - 1];
        let start = evaluator.start(block, last).unsigned();
        let part = turn % parts * ceil_div(gemm.depths.length(last), parts);
        Some([
            (distance, next + (turn / parts).signed() * (share * along_n)),
            (lag, (start - start / parts + part).signed()),
        ])
    }

    /// Computes the block's results from its sums.
    fn finish(&self, evaluator: &mut Evaluator<'e>, block: &Ranges<'e>) {
        let Some((sums, loops)) = self.sums.as_ref().zip(self.gemm.epilogue.as_ref()) else {
            return;
        };
        let (graph, sum) = (&mut evaluator.graph, self.product.sum);
        let kept = graph.add(Expr::Load(sums.complete().clone()), graph.ty(sum));
        let roots = graph.replace(&self.product.roots, sum, kept);
        evaluator.each(&block.loops(loops), &mut |evaluator| evaluator.write(&roots));
    }
}
