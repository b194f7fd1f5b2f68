//! What one block of threads does: the sums of its tile, and then its results.

use itertools::{Itertools, iproduct, izip};

use super::factor::Stage;
use super::in_lanes;
use crate::codegen::element::{self, Element};
use crate::codegen::evaluate::{Loop, PRODUCT_BLOCK, Role};
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Guard, Memory};
use crate::codegen::schedule::gpu::{FRAGMENT, Gemm, Product, Tiling, Unit, VECTOR_BYTES};
use crate::ir::ops::Elementwise;
use crate::types::ElementType;

/// The sums of a thread: the vectors of each of its warp's fragments, row by row.
type Sums<'e> = Vec<Element<'e>>;

/// Pairs are for m and for n.
pub struct GemmEmitter<'a> {
    product: &'a Product,
    unit: Unit,
    tiling: Tiling,
    ty: ElementType,
    stages: [Stage; 2],
    /// Where the sums go when the stages are no longer needed.
    band: Memory,
    /// Which part of the sum the block does, and the variable that the results know it by.
    part: (Var, Index),
    batch: Index,
    /// Where the block's tile starts in the product, and where the warp's part starts in the tile.
    origin: [Index; 2],
    corner: [Index; 2],
    thread: Index,
    lane: Index,
}

impl<'a> GemmEmitter<'a> {
    pub fn new(evaluator: &mut Evaluator, gemm: &'a Gemm) -> Self {
        let Gemm { ref product, factors: [left, right], unit, tiling, part, .. } = *gemm;
        let (processor, ty) = (evaluator.processor, evaluator.graph.ty(product.sum));
        let bytes = tiling.stage_bytes(&[left, right]).max(tiling.band_bytes(ty.bytes() as i64));
        let start = evaluator.reserve(bytes as usize);
        let stage = |factor, skipped: i64| Stage {
            factor,
            tiling,
            memory: Memory::Shared(start + skipped as usize),
        };
        let [rows, columns] = tiling.tiles(product);
        let place = Index::from(processor.block).unravel(&[
            part.extent,
            product.batch.extent(),
            rows,
            columns,
        ]);
        let thread = Index::from(processor.thread);
        let warp = (thread.clone() / processor.gpu.warp).unravel(&tiling.warps);
        Self {
            product,
            unit,
            tiling,
            ty,
            stages: [stage(left, 0), stage(right, left.stage_bytes(&tiling))],
            band: Memory::Shared(start),
            part: (part, place[0].clone()),
            batch: place[1].clone(),
            origin: [0, 1].map(|side| place[2 + side].clone() * tiling.tile[side]),
            corner: [0, 1]
                .map(|side| warp[side].clone() * (tiling.tile[side] / tiling.warps[side])),
            lane: thread.clone() % processor.gpu.warp,
            thread,
        }
    }

    pub fn emit(&self, evaluator: &mut Evaluator) {
        let sums = self.sum(evaluator);
        let band = evaluator.graph.var(self.tiling.bands);
        evaluator.each(&[Loop::whole(band, Role::Plain)], &mut |evaluator| {
            let first = Index::from(band) * self.tiling.band_rows();
            let row = self.corner[0].clone() - first.clone();
            let is_ours = Guard::all([(row, self.tiling.band_rows())]).expect("a warp has a band");
            evaluator.guarded(&is_ours, 0, |evaluator| self.hand_over(evaluator, &sums));
            evaluator.barrier();
            self.finish(evaluator, first);
            if band.extent > 1 {
                evaluator.barrier();
            }
        });
    }

    fn sum<'e>(&self, evaluator: &mut Evaluator<'e>) -> Sums<'e> {
        let steps = self.tiling.steps(self.product.k.extent());
        let step = evaluator.graph.var(steps);
        let k = (self.part.1.clone() * steps + step) * self.tiling.depth;
        let fetch = |evaluator: &mut Evaluator<'e>, number| {
            evaluator.bind(&[(step, number)], |evaluator| {
                let of_stage = |(stage, origin): (&Stage, &Index)| {
                    let at = (&self.batch, [origin.clone(), k.clone()]);
                    stage.fetch(evaluator, self.product, at, &self.thread)
                };
                izip!(&self.stages, &self.origin).flat_map(of_stage).collect_vec()
            })
        };

        let [rows, columns] = self.tiling.fragments();
        let count = (rows * columns) as usize * self.unit.places(&self.lane).len();
        let zeros = vec![Element::constant(evaluator.emitter, self.ty, 0).splat(4); count];
        let (first, end) = (evaluator.number(0), evaluator.number(steps));
        let take_steps = |evaluator: &mut Evaluator<'e>, first, end, fetched| {
            let state = [zeros.clone(), fetched].concat();
            evaluator.repeat((first, end, 1), state, |evaluator, number, mut sums| {
                let fetched = sums.split_off(count);
                let mut rounded = fetched.iter().map(|&vector| self.unit.round(vector));
                self.stages.iter().for_each(|it| it.fill(evaluator, &self.thread, &mut rounded));
                evaluator.barrier();
                // The last step fetches its own part again, which costs less than a branch.
                let next =
                    if steps > 1 { fetch(evaluator, (number + 1).min(steps - 1)) } else { fetched };
                let sums = self.multiply_stages(evaluator, sums);
                evaluator.barrier();
                [sums, next].concat()
            })
        };
        let (fetched, run) = (fetch(evaluator, first), PRODUCT_BLOCK / self.tiling.depth);
        let mut state =
            if self.tiling.has_room_for_blocks && self.ty.real().is_float() && steps > 2 * run {
                let state = [zeros.clone(), fetched].concat();
                evaluator.repeat((first, end, run), state, |evaluator, first, mut totals| {
                    let fetched = totals.split_off(count);
                    let mut state = take_steps(evaluator, first, (first + run).min(end), fetched);
                    for (sum, total) in izip!(&mut state, totals) {
                        *sum = element::apply(Elementwise::Add, &[total, *sum], self.ty);
                    }
                    state
                })
            } else {
                take_steps(evaluator, first, end, fetched)
            };
        state.truncate(count);
        state
    }

    /// Matrix instructions are few enough to be written out for the whole depth of the stages.
    fn multiply_stages<'e>(&self, evaluator: &mut Evaluator<'e>, sums: Sums<'e>) -> Sums<'e> {
        let (depth, slices) = (self.unit.depth(), self.tiling.depth / self.unit.depth());
        if let Unit::Scalar { .. } = self.unit {
            let slice = evaluator.graph.var(slices);
            return evaluator.tiles(
                Loop::whole(slice, Role::Plain),
                sums,
                &mut |evaluator, sums| self.multiply(evaluator, Index::from(slice) * depth, sums),
            );
        }
        (0..slices).fold(sums, |sums, slice| self.multiply(evaluator, (slice * depth).into(), sums))
    }

    /// Adds the products of the warp's fragments that start at `k` in the stages.
    fn multiply<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        k: Index,
        mut sums: Sums<'e>,
    ) -> Sums<'e> {
        let [left, right] = [0, 1].map(|side| {
            let read = |nth: i64| {
                let origin = [self.corner[side].clone() + nth * FRAGMENT, k.clone()];
                self.unit.read(evaluator, &self.stages[side], origin, &self.lane)
            };
            (0..self.tiling.fragments()[side]).map(read).collect_vec()
        });
        let vectors = sums.len() / left.len() / right.len();
        for ((&left, &right), sums) in izip!(iproduct!(&left, &right), sums.chunks_mut(vectors)) {
            self.unit.multiply([left, right], sums);
        }
        sums
    }

    fn in_band(&self, row: Index, column: Index) -> Access {
        Access::new(self.band, row * self.tiling.band_pitch() + column)
    }

    /// Stores the sums of a warp in their band.
    fn hand_over<'e>(&self, evaluator: &mut Evaluator<'e>, sums: &[Element<'e>]) {
        let ([rows, columns], places) = (self.tiling.fragments(), self.unit.places(&self.lane));
        let [top, left] =
            [self.corner[0].clone() % self.tiling.band_rows(), self.corner[1].clone()];
        for ((down, across, runs), vector) in izip!(iproduct!(0..rows, 0..columns, &places), sums) {
            let length = vector.lanes() / runs.len();
            for (nth, [row, column]) in runs.iter().cloned().enumerate() {
                let run = vector.map_parts(|part| part.pick(nth * length..(nth + 1) * length));
                let row = top.clone() + down * FRAGMENT + row;
                let column = left.clone() + across * FRAGMENT + column;
                in_lanes(evaluator, length as i64, |evaluator, lane| {
                    evaluator.store(&self.in_band(row, column + lane), &[run], 0);
                });
            }
        }
    }

    /// Computes the results of the band that starts at row `first` of the tile.
    fn finish(&self, evaluator: &mut Evaluator, first: Index) {
        let Self { product, tiling, .. } = self;
        let (graph, area) = (&mut evaluator.graph, tiling.band_rows() * tiling.tile[1]);
        let widest = product.roots.iter().map(|&root| graph.ty(root).bytes()).max().unwrap_or(1);
        let width = (1 << product.sides[1].run(graph, &product.roots).trailing_zeros())
            .min((VECTOR_BYTES / widest) as i64)
            .min(area / tiling.threads);
        let turn = graph.var(area / width / tiling.threads);
        let number = Index::from(turn) * tiling.threads + self.thread.clone();
        let (row, vector) =
            (number.clone() / (tiling.tile[1] / width), number % (tiling.tile[1] / width));

        // With variables of their own, no load is hoisted above the barrier or the test of the edge.
        let wanted =
            [self.origin[0].clone() + first + row, self.origin[1].clone() / width + vector];
        let [m, n] =
            [product.sides[0].extent(), product.sides[1].extent() / width].map(|it| graph.var(it));
        let inside =
            Guard::all(izip!(wanted.clone(), [m.extent, n.extent])).expect("a tile has results");
        let write = |evaluator: &mut Evaluator, lane: Index| {
            let graph = &mut evaluator.graph;
            let column = Index::from(n) * width + lane;
            let at =
                self.in_band(Index::from(m) % tiling.band_rows(), column.clone() % tiling.tile[1]);
            let sum = graph.add(Expr::Load(at), self.ty);
            let values = [
                vec![self.part.clone()],
                product.batch.at(self.batch.clone()),
                product.sides[0].at(m.into()),
                product.sides[1].at(column),
            ];
            let roots = graph.replace(&product.roots, product.sum, sum);
            let roots = graph.substitute(&roots, &values.concat());
            evaluator.write(&roots);
        };
        evaluator.each(&[Loop::whole(turn, Role::Plain)], &mut |evaluator| {
            evaluator.guarded(&inside, 0, |evaluator| {
                let bindings =
                    [(m, evaluator.index(&wanted[0], 0)), (n, evaluator.index(&wanted[1], 0))];
                evaluator.bind(&bindings, |evaluator| in_lanes(evaluator, width, write));
            });
        });
    }
}
