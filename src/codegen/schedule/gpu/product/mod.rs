//! The schedule for matrix products and convolutions: a block for each tile of m and n.
//!
//! Where there are too few tiles for the GPU, several blocks share the sum of each, and a second
//! kernel adds their parts in order.

mod chain;
mod factor;
mod shape;
mod tiling;
mod unit;

use serde::{Deserialize, Serialize};

pub use self::chain::{Chain, ChainSchedule, Pass, TOTALS};
pub use self::factor::Factor;
pub use self::shape::{Axis, Product};
pub use self::tiling::Tiling;
pub use self::unit::{FRAGMENT, Unit};
use super::{Geometry, Scheduler, Stage};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Fold, Nest, Node};
use crate::codegen::schedule::Estimate;
use crate::codegen::schedule::text::{illegal, is_default, legal};
use crate::types::Result;

/// The tilings that are listed as candidates.
const LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProductSchedule {
    /// Whether the matrix unit multiplies, and not ordinary arithmetic.
    #[serde(default, skip_serializing_if = "is_default")]
    matrix_unit: bool,
    /// What a block covers of m and n, and what it takes of k in a step.
    tile: (i64, i64, i64),
    /// The steps that shared memory has room for: the one that is read, and those that are on their way.
    stages: i64,
    /// The blocks that share each sum, and the schedule that joins their parts.
    #[serde(default, skip_serializing_if = "is_default")]
    split_k: Option<(i64, Box<super::Schedule>)>,
}

/// A product, and how a block does a tile of it.
pub struct Tiled {
    pub product: Product,
    pub factors: [Factor; 2],
    pub tiling: Tiling,
    /// The bytes of shared memory at which the stages of each factor start.
    pub starts: [i64; 2],
}

impl Tiled {
    pub fn unit(&self) -> Unit {
        self.factors[0].unit
    }
}

/// The plan for a product's own launch.
pub struct Gemm {
    pub tiled: Tiled,
    /// Over the blocks that share a sum.
    pub part: Var,
    pub geometry: Geometry,
}

impl Scheduler {
    /// The best first, or none if `nest` is no product that is worth tiles.
    pub(super) fn product_candidates(&mut self, nest: &Nest) -> Vec<super::Schedule> {
        let is_free_to = self.optimize && self.site.block.is_none();
        let product =
            Product::find(&self.graph, nest).filter(|it| is_free_to && it.fills_a_fragment());
        let Some(product) = product else { return Vec::new() };
        let unit = Unit::choose(&self.graph, &product, self.gpu);
        let factors =
            [0, 1].map(|side| Factor::new(&mut self.graph, &product, side, unit, self.gpu));
        let tilings =
            Tiling::candidates(&product, &factors, self.graph.ty(product.sum).bytes() as i64, self);
        let mut tilings: Vec<_> = tilings
            .into_iter()
            .map(|it| (it, it.estimate(&product, &factors, &self.machine)))
            .collect();
        Estimate::rank(&mut tilings);
        let schedule = |(Tiling { tile: [m, n], depth, stages, parts, .. }, _)| {
            let split_k = (parts > 1).then(|| {
                let (_, _, join) = self.through_parts(nest, &product, parts);
                (parts, Box::new(self.choose_for_nest(&join)))
            });
            super::Schedule::Product(ProductSchedule {
                matrix_unit: unit != Unit::scalar(self.gpu),
                tile: (m, n, depth),
                stages,
                split_k,
            })
        };
        tilings.into_iter().take(LISTED).map(schedule).collect()
    }

    pub(super) fn plan_product(&mut self, nest: &Nest, schedule: &ProductSchedule) -> Result<()> {
        let product = Product::find(&self.graph, nest).filter(|_| self.site.block.is_none());
        let mut product = product.ok_or_else(|| illegal("it is no product"))?;
        let (scalar, best) =
            (Unit::scalar(self.gpu), Unit::choose(&self.graph, &product, self.gpu));
        legal!(!schedule.matrix_unit || best != scalar, "the matrix unit cannot multiply this");
        let unit = if schedule.matrix_unit { best } else { scalar };
        let factors =
            [0, 1].map(|side| Factor::new(&mut self.graph, &product, side, unit, self.gpu));
        let ((m, n, depth), parts) =
            (schedule.tile, schedule.split_k.as_ref().map_or(1, |it| it.0));
        legal!((1..=product.k.extent()).contains(&parts), "it cannot have {parts} parts");
        let sum_bytes = self.graph.ty(product.sum).bytes() as i64;
        let tiling =
            Tiling::new([m, n], [depth, schedule.stages, parts], &factors, sum_bytes, self.gpu);
        let tiling = tiling.ok_or_else(|| illegal("its tile does not fit"))?;

        let (mut part, mut join) = (self.graph.var(1), None);
        if let Some((_, schedule)) = &schedule.split_k {
            let (var, roots, nest) = self.through_parts(nest, &product, parts);
            (part, product.roots, join) = (var, roots, Some((nest, schedule)));
        }
        let geometry =
            Geometry { blocks: tiling.tile_count(&product) * parts, threads: tiling.threads };
        let nanos = tiling.estimate(&product, &factors, &self.machine).nanos[2];
        let starts = [0, tiling.stages * factors[0].stage_bytes(&tiling)];
        let tiled = Tiled { product, factors, tiling, starts };
        self.stages.push((Stage::Product(Gemm { tiled, part, geometry }), nanos));
        join.map_or(Ok(()), |(nest, schedule)| self.plan_nest(&nest, schedule))
    }

    /// The variable over the parts of a sum, the stores of their totals, and the nest that adds those.
    fn through_parts(
        &mut self,
        nest: &Nest,
        product: &Product,
        parts: i64,
    ) -> (Var, Vec<Node>, Nest) {
        let (graph, sum) = (&mut self.graph, product.sum);
        let part = graph.var(parts);
        let (stores, inputs) =
            self.workspace.carry(graph, &[&[part], &nest.vars[..]].concat(), &[sum]);
        let total = graph.fold(Fold { vars: vec![part], inputs, ..graph.fold_at(sum).clone() })[0];
        (
            part,
            stores,
            Nest { vars: nest.vars.clone(), roots: graph.replace(&nest.roots, sum, total) },
        )
    }
}
