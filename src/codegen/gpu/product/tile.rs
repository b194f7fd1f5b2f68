//! What a block does with a tile of a product: its warps sum fragments, and it then stores the results.

use itertools::{Itertools, iproduct, izip};

use super::in_lanes;
use super::pipeline::Sums;
use super::stage::{Feed, Stage};
use crate::codegen::element::Element;
use crate::codegen::evaluate::{Loop, Role};
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Guard, Memory};
use crate::codegen::schedule::gpu::{FRAGMENT, Tiled, Unit, VECTOR_BYTES};
use crate::types::ElementType;

/// Pairs are for m and for n. A thread's sums are the vectors of each of its warp's fragments, row by row.
pub struct Tile<'a> {
    pub tiled: &'a Tiled,
    ty: ElementType,
    batch: Index,
    /// Where the tile starts in the product, and where the warp's part starts in the tile.
    pub origin: [Index; 2],
    corner: [Index; 2],
    lane: Index,
}

impl<'a> Tile<'a> {
    /// The tile at `place` among those of one member of the batch.
    pub fn new(evaluator: &Evaluator, tiled: &'a Tiled, batch: Index, place: [Index; 2]) -> Self {
        let (thread, tiling) = (Index::from(evaluator.processor.thread), &tiled.tiling);
        let warp = (thread.clone() / evaluator.processor.gpu.warp).unravel(&tiling.warps);
        Self {
            tiled,
            ty: evaluator.graph.ty(tiled.product.sum),
            batch,
            origin: [0, 1].map(|side| place[side].clone() * tiling.tile[side]),
            corner: [0, 1]
                .map(|side| warp[side].clone() * (tiling.tile[side] / tiling.warps[side])),
            lane: thread % evaluator.processor.gpu.warp,
        }
    }

    /// What fills the stage of this number with the part of a factor that starts at `k`.
    pub fn feed(&self, side: usize, stage: Index, k: Index) -> Feed<'a> {
        let (stage, origin) = (Stage::new(self.tiled, side, stage), [self.origin[side].clone(), k]);
        Feed { stage, batch: self.batch.clone(), origin }
    }

    fn places(&self) -> Vec<Vec<[Index; 2]>> {
        self.tiled.unit().places(&self.lane, self.tiled.factors.map(|it| it.is_interleaved()))
    }

    pub fn zeros<'e>(&self, evaluator: &Evaluator<'e>) -> Sums<'e> {
        let [rows, columns] = self.tiled.tiling.fragments();
        let count = (rows * columns) as usize * self.places().len();
        vec![Element::constant(evaluator.emitter, self.ty, 0).splat(4); count]
    }

    /// Adds the products of the stages of these numbers to `sums`.
    pub fn multiply<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        stages: [Index; 2],
        sums: Sums<'e>,
    ) -> Sums<'e> {
        let stages = [0, 1].map(|side| Stage::new(self.tiled, side, stages[side].clone()));
        let depth = self.tiled.unit().depth();
        let slices = self.tiled.tiling.depth / depth;
        // Matrix instructions are few enough to be written out for the whole depth.
        if let Unit::Scalar { .. } = self.tiled.unit() {
            let slice = evaluator.graph.var(slices);
            return evaluator.tiles(
                Loop::whole(slice, Role::Plain),
                sums,
                &mut |evaluator, sums| {
                    self.multiply_slice(evaluator, &stages, Index::from(slice) * depth, sums)
                },
            );
        }
        (0..slices).fold(sums, |sums, slice| {
            self.multiply_slice(evaluator, &stages, (slice * depth).into(), sums)
        })
    }

    /// Adds the products of the warp's fragments that start at `k` in the stages.
    fn multiply_slice<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        stages: &[Stage; 2],
        k: Index,
        mut sums: Sums<'e>,
    ) -> Sums<'e> {
        let unit = self.tiled.unit();
        let [left, right] = [0, 1].map(|side| {
            let read = |nth: i64| {
                let origin = [self.corner[side].clone() + nth * FRAGMENT, k.clone()];
                unit.read(evaluator, &stages[side], origin, &self.lane)
            };
            (0..self.tiled.tiling.fragments()[side]).map(read).collect_vec()
        });
        let vectors = sums.len() / left.len() / right.len();
        for ((&left, &right), sums) in izip!(iproduct!(&left, &right), sums.chunks_mut(vectors)) {
            unit.multiply([left, right], sums);
        }
        sums
    }

    /// The thread's `sums` in runs of neighbouring columns, each with its start in the tile.
    pub fn runs<'e>(&self, sums: &[Element<'e>]) -> Vec<([Index; 2], Element<'e>)> {
        let ([rows, columns], places) = (self.tiled.tiling.fragments(), self.places());
        let mut all = Vec::new();
        for ((down, across, runs), vector) in izip!(iproduct!(0..rows, 0..columns, &places), sums) {
            let (length, [top, left]) = (vector.lanes() / runs.len(), &self.corner);
            for (nth, [row, column]) in runs.iter().cloned().enumerate() {
                let start = [
                    top.clone() + down * FRAGMENT + row,
                    left.clone() + across * FRAGMENT + column,
                ];
                all.push((
                    start,
                    vector.map_parts(|part| part.pick(nth * length..(nth + 1) * length)),
                ));
            }
        }
        all
    }

    /// Passes the sums through the shared memory `band`, and does the product's stores with these
    /// `values` for the variables that are none of its own.
    pub fn finish<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        sums: &[Element<'e>],
        band: Memory,
        values: &[(Var, Index)],
    ) {
        let (number, height) =
            (evaluator.graph.var(self.tiled.tiling.bands), self.tiled.tiling.band_rows());
        evaluator.each(&[Loop::whole(number, Role::Plain)], &mut |evaluator| {
            let first = Index::from(number) * height;
            let is_ours = Guard::all([(self.corner[0].clone() - first.clone(), height)]);
            evaluator.guarded(&is_ours.expect("a warp has a band"), 0, |evaluator| {
                for ([row, column], run) in self.runs(sums) {
                    in_lanes(evaluator, run.lanes() as i64, |evaluator, lane| {
                        evaluator.store(&self.in_band(band, row, column + lane), &[run], 0);
                    });
                }
            });
            evaluator.barrier();
            self.write_band(evaluator, band, first, values);
            if number.extent > 1 {
                evaluator.barrier();
            }
        });
    }

    fn in_band(&self, band: Memory, row: Index, column: Index) -> Access {
        let tiling = &self.tiled.tiling;
        Access::new(band, row % tiling.band_rows() * tiling.band_pitch + column)
    }

    /// Computes the results of the band that starts at row `first` of the tile.
    fn write_band(
        &self,
        evaluator: &mut Evaluator,
        band: Memory,
        first: Index,
        values: &[(Var, Index)],
    ) {
        let Tiled { product, tiling, .. } = self.tiled;
        let (graph, area) = (&mut evaluator.graph, tiling.band_rows() * tiling.tile[1]);
        let widest = product.roots.iter().map(|&root| graph.ty(root).bytes()).max().unwrap_or(1);
        let width = (1 << product.sides[1].run(graph, &product.roots).trailing_zeros())
            .min((VECTOR_BYTES / widest) as i64)
            .min(area / tiling.threads);
        let turn = graph.var(area / width / tiling.threads);
        let number = Index::from(turn) * tiling.threads + evaluator.processor.thread;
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
            let (graph, column) = (&mut evaluator.graph, Index::from(n) * width + lane);
            let at = self.in_band(band, m.into(), column.clone() % tiling.tile[1]);
            let sum = graph.add(Expr::Load(at), self.ty);
            let values = [
                values.to_vec(),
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
