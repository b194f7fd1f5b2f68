//! The schedule for [chains of products](crate::codegen::graph::chain), such as attention.
//!
//! A block takes a tile of rows. Shared memory could not keep them whole, so it goes through their
//! columns once for each *pass*, and computes the wide values anew. A pass gives the folds whose inputs
//! are known by then: for a softmax the maxima, then the sums, and then the product with the values.
//! So every element is computed as the program says, and nothing is stored but the results.

use std::rc::Rc;

use itertools::{Itertools, chain, iproduct};
use serde::{Deserialize, Serialize};

use super::tiling::{LONGEST_PART, are_light, most_sums};
use super::{Axis, FRAGMENT, Factor, Product, Tiled, Tiling, Unit};
use crate::codegen::graph::index::{Index, Var, ceil_div, ceil_power_of_two};
use crate::codegen::graph::{Access, Expr, Fold, Graph, Memory, Nest, Node};
use crate::codegen::schedule::gpu::{Geometry, Schedule, Scheduler, Stage};
use crate::codegen::schedule::target::GpuTarget;
use crate::codegen::schedule::text::illegal;
use crate::codegen::schedule::{Cost, Machine};
use crate::types::Result;

/// The rows of a tile, and its columns, the best first.
const SIDES: [i64; 3] = [64, 32, 16];

/// The totals of a fold that shared memory has room for. That of a row lies at its number modulo this.
pub const TOTALS: i64 = SIDES[0];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainSchedule {
    /// The rows of a block, and the columns of a step.
    tile: (i64, i64),
    /// The steps that shared memory has room for.
    stages: i64,
}

/// The plan for a [`ChainSchedule`].
pub struct Chain {
    pub batch: Axis,
    pub rows: Axis,
    pub passes: Vec<Pass>,
    /// The stores of what has one result for each row.
    pub roots: Vec<Node>,
    /// The tiles along the batch, the rows, and the results of a row.
    pub tiles: [i64; 3],
    /// The byte from which on each pass has shared memory for itself, and the end of that.
    pub shared: [i64; 2],
    pub geometry: Geometry,
}

/// One way through the columns.
pub struct Pass {
    pub columns: Axis,
    pub steps: i64,
    pub stages: i64,
    /// The steps after which sums are set aside, so that they stay accurate.
    pub block_steps: i64,
    /// The products of rows by columns. Their left factors stay in shared memory from the start.
    pub wide: Vec<Tiled>,
    /// The folds over the columns, each with the memory for the members of its result.
    pub totals: Vec<(Fold, Vec<Memory>)>,
    /// The product that sums over the columns. Its left factor is computed from the wide ones.
    pub sink: Option<Tiled>,
}

impl Scheduler {
    /// The best first, or none if `nest` is no chain that a block has room for.
    pub(in crate::codegen::schedule::gpu) fn chain_candidates(
        &mut self,
        nest: &Nest,
    ) -> Vec<Schedule> {
        let fitting = iproduct!(SIDES, [2, 1], SIDES).filter_map(|(rows, stages, columns)| {
            let schedule = ChainSchedule { tile: (rows, columns), stages };
            let chain = Chain::plan(&mut self.graph, nest, schedule, self.gpu)?;
            let is_light = chain.passes.iter().all(|pass| pass.is_light(&self.graph));
            (chain.shared[1] <= self.gpu.portable_shared_bytes()).then_some((!is_light, schedule))
        });
        fitting.sorted_by_key(|it| it.0).map(|it| Schedule::Chain(it.1)).collect()
    }

    pub(in crate::codegen::schedule::gpu) fn plan_chain(
        &mut self,
        nest: &Nest,
        schedule: ChainSchedule,
    ) -> Result<()> {
        let ChainSchedule { tile: (rows, columns), stages } = schedule;
        let is_known =
            SIDES.contains(&rows) && SIDES.contains(&columns) && (1..=4).contains(&stages);
        let chain =
            is_known.then(|| Chain::plan(&mut self.graph, nest, schedule, self.gpu)).flatten();
        let chain = chain
            .filter(|it| it.shared[1] <= self.gpu.most_shared_bytes && self.site.block.is_none());
        let chain = chain.ok_or_else(|| illegal("it is no chain that has room for this tile"))?;
        let tasks = chain.geometry.blocks;
        let nanos =
            chain.passes.iter().map(|pass| pass.nanos(&self.machine)).sum::<f64>() * tasks as f64;
        let estimate = self.machine.estimate(Cost { nanos, tasks, ..Cost::default() });
        self.stages.push((Stage::Chain(chain), estimate.nanos[2]));
        Ok(())
    }
}

impl Chain {
    fn plan(
        graph: &mut Graph,
        nest: &Nest,
        schedule: ChainSchedule,
        gpu: GpuTarget,
    ) -> Option<Self> {
        let (outer, roots) = (graph.chain_vars(nest)?, graph.without_kept_rows(&nest.roots)?);
        // Along the rows, each product has a factor that stays the same.
        let products = graph.reachable(&roots).into_iter().filter(|&node| graph.is_product(node));
        let factors: Vec<_> =
            products.map(|it| graph.fused_factors(graph.fold_at(it))).collect::<Option<_>>()?;
        let is_row =
            |&var: &Var| factors.iter().all(|both| both.iter().any(|&it| !graph.depends(it, var)));
        let (rows, batch): (Vec<_>, Vec<_>) = outer.iter().copied().partition(is_row);
        let results = Axis(nest.vars.iter().copied().filter(|var| !outer.contains(var)).collect());
        (!rows.is_empty()).then_some(())?;

        let (rest, sides) = (Nest { vars: nest.vars.clone(), roots }, [Axis(rows), results]);
        let mut cutter = Cutter {
            graph,
            gpu,
            schedule,
            batch: Axis(batch),
            sides,
            rest,
            resident: Vec::new(),
            bytes: 0,
        };
        let mut passes = Vec::new();
        while !cutter.graph.outermost_folds(&cutter.rest).is_empty() {
            passes.push(cutter.next_pass()?);
        }
        let Cutter {
            graph, batch, sides: [rows, results], rest: Nest { roots, .. }, bytes, ..
        } = cutter;
        (!roots.iter().any(|&root| varies(graph, root, &results))).then_some(())?;
        let end = passes.iter_mut().map(|pass| pass.place_stages(graph, bytes)).max()?;
        let sinks = passes.iter().flat_map(|pass| &pass.sink);
        let across =
            sinks.map(|sink| sink.tiling.tiles(&sink.product)[1]).all_equal_value().ok()?;
        let tiles = [batch.extent(), ceil_div(rows.extent(), schedule.tile.0), across];
        let geometry =
            Geometry { blocks: tiles.iter().product(), threads: passes[0].wide[0].tiling.threads };
        Some(Self { batch, rows, passes, roots, tiles, shared: [bytes, end], geometry })
    }
}

impl Pass {
    fn products(&self) -> impl Iterator<Item = &Tiled> {
        chain(&self.wide, &self.sink)
    }

    /// Gives what changes from step to step its room from `start` on, and tells where that ends.
    fn place_stages(&mut self, graph: &Graph, start: i64) -> i64 {
        let mut end = start;
        for tiled in chain(&mut self.wide, &mut self.sink) {
            tiled.starts[1] = end;
            end += self.stages * tiled.factors[1].stage_bytes(&tiled.tiling);
        }
        let Some(Tiled { product, factors, tiling, starts }) = &mut self.sink else { return end };
        starts[0] = end;
        let band = tiling.band_bytes(graph.ty(product.sum).bytes() as i64);
        (end + factors[0].stage_bytes(tiling)).max(start + band)
    }

    /// Whether a thread has the registers for all its sums, and for what it fetches.
    fn is_light(&self, graph: &Graph) -> bool {
        let load = |Tiled { product, tiling, .. }: &Tiled| {
            let most = most_sums(graph.ty(product.sum).bytes() as i64);
            (tiling.tile[0] * tiling.tile[1] / tiling.threads) as f64 / most as f64
        };
        let load: f64 = self.products().map(load).sum();
        load <= 1.5
            && are_light(self.products().map(|it| (&it.factors[1], &it.tiling)), load <= 0.5)
    }

    /// The time that a block takes.
    fn nanos(&self, machine: &Machine) -> f64 {
        self.products()
            .map(|it| self.steps as f64 * it.tiling.step_nanos(&it.factors, machine))
            .sum()
    }
}

/// Cuts the passes off a chain, from its start.
struct Cutter<'a> {
    graph: &'a mut Graph,
    gpu: GpuTarget,
    schedule: ChainSchedule,
    batch: Axis,
    /// The rows, and the results of each.
    sides: [Axis; 2],
    /// What is still to be computed. It loads the totals of the passes so far.
    rest: Nest,
    /// The left factors that have room in shared memory, and where.
    resident: Vec<((Node, i64), i64)>,
    bytes: i64,
}

impl Cutter<'_> {
    fn next_pass(&mut self) -> Option<Pass> {
        let (totals, sink) = self.next_folds()?;
        let columns = Axis(self.graph.fold_at(sink.or(totals.first().copied())?).vars.clone());
        let mut over_columns = |node| {
            let fold = self.graph.fold_at(node).clone();
            let values = Axis(fold.vars.clone()).at(Index::over(&columns.0));
            (
                node,
                Fold {
                    inputs: self.graph.substitute(&fold.inputs, &values),
                    vars: columns.0.clone(),
                    ..fold
                },
            )
        };
        let (totals, sink) =
            (totals.into_iter().map(&mut over_columns).collect_vec(), sink.map(over_columns));

        let inputs = chain(&totals, &sink).flat_map(|it| it.1.inputs.clone()).collect_vec();
        let wide = self
            .graph
            .reachable(&inputs)
            .into_iter()
            .filter(|&it| self.graph.is_loop(it))
            .collect_vec();
        let wide: Vec<_> =
            wide.into_iter().map(|sum| self.wide(sum, &columns)).collect::<Option<_>>()?;
        // The lanes must hold the same elements of each.
        wide.iter().map(|it| std::mem::discriminant(&it.unit())).all_equal_value().ok()?;
        let totals =
            totals.into_iter().map(|(node, fold)| self.keep(node, fold)).collect::<Option<_>>()?;
        let sink = sink.map_or(Some(None), |(sum, fold)| self.sink(sum, &fold).map(Some))?;

        let ChainSchedule { tile: (_, width), stages } = self.schedule;
        let steps = ceil_div(columns.extent(), width);
        let block_steps = LONGEST_PART / SIDES[0];
        Some(Pass { columns, steps, stages: stages.min(steps), block_steps, wide, totals, sink })
    }

    /// Folds of one length that need no others: those with a total for each row, and a product whose
    /// results need no more than these.
    fn next_folds(&self) -> Option<(Vec<Node>, Option<Node>)> {
        let (graph, vars) = (&*self.graph, &self.rest.vars);
        let folds_in =
            |roots: Vec<Node>| graph.outermost_folds(&Nest { vars: vars.clone(), roots });
        let ready = folds_in(self.rest.roots.clone())
            .into_iter()
            .filter(|&it| folds_in(vec![it]).len() == 1);
        let (sinks, mut totals): (Vec<_>, Vec<_>) =
            ready.partition(|&it| varies(graph, it, &self.sides[1]));
        let length = graph.fold_at(*totals.first().or(sinks.first())?).length();
        totals.retain(|&total| graph.fold_at(total).length() == length);
        let can_finish = |&sink: &Node| {
            graph.fold_at(sink).length() == length
                && folds_in(self.stores_of(sink))
                    .iter()
                    .all(|it| *it == sink || totals.contains(it))
        };
        let sink = sinks.into_iter().find(can_finish);
        Some((totals, sink))
    }

    fn stores_of(&self, sum: Node) -> Vec<Node> {
        let reads = |&root: &Node| self.graph.reachable(&[root]).contains(&sum);
        self.rest.roots.iter().copied().filter(reads).collect()
    }

    fn reserve(&mut self, bytes: i64) -> i64 {
        self.bytes += bytes;
        self.bytes - bytes
    }

    /// Finds room for the totals of the fold at `node`, which are loaded from now on.
    fn keep(&mut self, node: Node, fold: Fold) -> Option<(Fold, Vec<Memory>)> {
        let starts_alike = fold.initial.iter().all(|&it| self.graph.vars(it).is_empty());
        self.graph
            .identity(&fold)
            .filter(|_| starts_alike && !fold.is_ordered && fold.precision.is_none())?;
        let (types, place) =
            (self.graph.types(&fold.initial), Index::over(&self.sides[0].0) % TOTALS);
        let memories = types
            .iter()
            .map(|ty| Memory::Shared(self.reserve(TOTALS * ty.bytes() as i64) as usize))
            .collect_vec();
        let load =
            |(&memory, ty)| self.graph.add(Expr::Load(Access::new(memory, place.clone())), ty);
        let loads = memories.iter().zip(types).map(load).collect_vec();
        let original = Rc::new(self.graph.fold_at(node).clone());
        self.rest.roots = self.graph.replace_fold(&self.rest.roots, &original, &loads);
        Some((fold, memories))
    }

    /// The product at `sum`, whose terms are those of `fold`, if its factors lie along the rows and `n`.
    fn product(&self, sum: Node, fold: &Fold, n: &Axis) -> Option<Product> {
        let (graph, rows) = (&*self.graph, &self.sides[0]);
        let [a, b] = graph.fused_factors(fold).filter(|_| Product::is_plain(graph, sum))?;
        let is_in_order =
            |&[left, right]: &[Node; 2]| !varies(graph, left, n) && !varies(graph, right, rows);
        let factors =
            [[a, b], [b, a]].into_iter().find(is_in_order).filter(|it| is_fetched(graph, it[1]))?;
        let (sides, k) = ([rows.clone(), n.clone()], Axis(fold.vars.clone()));
        Some(Product { roots: Vec::new(), sum, factors, sides, k, batch: self.batch.clone() })
    }

    fn wide(&mut self, sum: Node, columns: &Axis) -> Option<Tiled> {
        let product = self.product(sum, self.graph.expr(sum).as_fold()?, columns)?;
        (is_fetched(self.graph, product.factors[0]) && varies(self.graph, sum, columns))
            .then_some(())?;
        let unit = Unit::choose(self.graph, &product, self.gpu);
        let factors = [0, 1].map(|side| Factor::new(self.graph, &product, side, unit, self.gpu));
        let tiling = Tiling::by_rows(self.schedule.tile.into(), product.k.extent(), unit, self.gpu);
        let key = (factors[0].node, tiling.depth);
        let known = self.resident.iter().find(|it| it.0 == key).map(|it| it.1);
        let start = known.unwrap_or_else(|| self.reserve(factors[0].stage_bytes(&tiling)));
        self.resident.push((key, start));
        Some(Tiled { product, factors, tiling, starts: [start, 0] })
    }

    fn sink(&mut self, sum: Node, fold: &Fold) -> Option<Tiled> {
        let product =
            Product { roots: self.stores_of(sum), ..self.product(sum, fold, &self.sides[1])? };
        self.rest.roots.retain(|root| !product.roots.contains(root));
        let unit = Unit::choose(self.graph, &product, self.gpu);
        let factors = [
            Factor::computed(self.graph, &product, 0, unit),
            Factor::new(self.graph, &product, 1, unit, self.gpu),
        ];
        let widest = most_sums(self.graph.ty(sum).bytes() as i64) * self.gpu.warp / FRAGMENT;
        let (rows, columns) = self.schedule.tile;
        let across = ceil_power_of_two(self.sides[1].extent()).clamp(FRAGMENT, widest);
        let tiling = Tiling::by_rows([rows, across], columns, unit, self.gpu);
        (tiling.depth == columns).then_some(Tiled { product, factors, tiling, starts: [0; 2] })
    }
}

fn varies(graph: &Graph, node: Node, axis: &Axis) -> bool {
    axis.0.iter().any(|&var| graph.depends(node, var))
}

/// Whether `factor` needs nothing that the block computes.
fn is_fetched(graph: &Graph, factor: Node) -> bool {
    let is_total =
        |node| matches!(graph.expr(node), Expr::Load(Access { memory: Memory::Shared(_), .. }));
    !graph.reachable(&[factor]).into_iter().any(|node| graph.is_loop(node) || is_total(node))
}
