//! The schedule for [chains of products](crate::codegen::graph::chain), such as attention.
//!
//! A task takes one block of rows through all links, in its own scratch memory. Each link has an
//! ordinary schedule of one task. The panels that it shares are packed when a thread comes to another
//! member of the batch. So memory is linear in the length of a row, and no sum is taken in another
//! way than the program says.

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::{SCRATCH_HEADER_BYTES, Schedule, Scheduler, Stage, TILE_SIDE};
use crate::codegen::graph::chain::{Block, LONGEST_REPEATED_SUM, Mask};
use crate::codegen::graph::index::{Var, ceil_div, lcm, round_up};
use crate::codegen::graph::{Expr, Graph, Memory, Nest, Node, volume};
use crate::codegen::schedule::text::{illegal, legal};
use crate::codegen::schedule::{Cost, Workspace};
use crate::ir::ops::Precision;
use crate::types::ElementType::Bool;
use crate::types::Result;

/// The rows of a block: enough to use each element of a panel many times, and whole tiles of any unit.
const BLOCK_ROWS: [i64; 2] = [32, 96];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    /// The loop that is cut into blocks, and the rows of each. The last may overlap the one before.
    pub axis: usize,
    pub rows: i64,
    pub links: Vec<Schedule>,
}

/// The plan for a [`Chain`].
pub struct ChainNest {
    pub members: Vec<Var>,
    pub first: Var,
    pub rows: Var,
    /// What a thread does once for each member, and then what it does for each block.
    pub prologue: Vec<Stage>,
    pub links: Vec<Stage>,
    pub skipping: Option<Skipping>,
    /// The link in which subnormal numbers count as zero.
    pub flushed: Option<usize>,
    pub scratch_bytes: usize,
}

/// How the links leave out the columns that are masked.
pub struct Skipping {
    pub mask: Mask,
    /// The loops over the columns, each with how many of them one of its values stands for.
    pub loops: Vec<(Var, i64)>,
    /// The columns that are kept start and end at multiples of this.
    pub granule: i64,
    /// Where the prologue notes whether the factors are finite, and where a block notes that it has
    /// not been done yet.
    pub flags: [Memory; 2],
}

/// The blocks worth an estimate, if `nest` is a chain.
pub fn candidates(scheduler: &mut Scheduler, nest: &Nest) -> Vec<Chain> {
    let graph = &scheduler.graph;
    let Some(outer) = graph.chain_vars(nest) else { return Vec::new() };
    // The rows are the longest loop along which each product has a factor that stays the same.
    let products = graph.reachable(&nest.roots).into_iter().filter(|&it| graph.is_product(it));
    let factors =
        products.filter_map(|it| graph.factors(graph.fold_at(it).inputs[0])).collect_vec();
    let is_shared = |var| factors.iter().all(|both| both.iter().any(|&it| !graph.depends(it, var)));
    let along = outer.iter().copied().max_by_key(|&var| (is_shared(var), var.extent));
    let Some((axis, along)) = nest.vars.iter().copied().find_position(|&it| Some(it) == along)
    else {
        return Vec::new();
    };

    let bytes = |&row: &Node| volume(graph.expr(row).own_vars()) * graph.ty(row).bytes() as i64;
    let row_bytes = graph.kept_rows(&nest.roots).iter().map(bytes).max().unwrap_or(1);
    let [least, most] = BLOCK_ROWS;
    let fitting = if most * row_bytes <= 2 * scheduler.machine.l2_bytes() { most } else { least };
    let has_tasks = volume(&outer) / fitting >= scheduler.machine.cores[1];
    let heights = [Some(fitting), (!has_tasks).then_some(least)].into_iter().flatten();
    let step = if scheduler.machine.units.tiles { TILE_SIDE } else { 2 };
    let even = |most| round_up(ceil_div(along.extent, ceil_div(along.extent, most)), step);
    let mut chain = |rows: i64| {
        scheduler.within(along, rows, |scheduler| {
            let block = block(scheduler, nest, along, rows).ok()?;
            let best = |link| best_for(scheduler, link, block.rows);
            Some(Chain { axis, rows, links: block.links.iter().map(best).collect::<Option<_>>()? })
        })
    };
    heights.map(|most| even(most).min(along.extent)).dedup().filter_map(&mut chain).collect()
}

fn best_for(scheduler: &mut Scheduler, link: &Nest, rows: Var) -> Option<Schedule> {
    let mut schedules = scheduler.unsplit(link).into_iter().map(|(mut schedule, _)| {
        if let Schedule::Loops(loops) = &mut schedule {
            loops.peel = false;
        }
        schedule
    });
    schedules.find(|schedule| stages(scheduler, (link, rows), schedule).is_ok())
}

/// The links of `nest`. The check that a mask needs of its factors comes first.
fn block(scheduler: &mut Scheduler, nest: &Nest, along: Var, rows: i64) -> Result<Block> {
    let Scheduler { graph, workspace, .. } = scheduler;
    let block = graph.block_of(nest, (along, rows), &mut |count, ty| workspace.reserve(count, ty));
    let mut block = block.ok_or_else(|| illegal("it is no chain along that loop"))?;
    if let Some(mask) = &block.mask {
        let store = graph.store(workspace.reserve(1, Bool), 0.into(), mask.is_finite);
        block.links.insert(0, Nest { vars: Vec::new(), roots: vec![store] });
    }
    Ok(block)
}

/// The stages of one link over a block of `rows`.
fn stages(
    scheduler: &mut Scheduler,
    (link, rows): (&Nest, Var),
    schedule: &Schedule,
) -> Result<super::Stages> {
    let stages = scheduler.nest_stages(link.clone(), schedule)?;
    let graph = &scheduler.graph;
    let product = graph.reachable(&link.roots).into_iter().find(|&node| graph.is_product(node));
    let product = product.filter(|_| link.vars.len() > 1);
    for (stage, launches) in &stages {
        let fits = match stage {
            Stage::Loops(nest) => nest.origin.is_none() && !nest.peel && product.is_none(),
            Stage::Pack(gemm, side) => {
                gemm.packed(*side).is_some_and(|panels| !graph.depends(panels.factor, rows))
            }
            // A gradient computes such a product again in another chain, and must get the same bits.
            Stage::Product(gemm) => {
                gemm.depths.count() == 1 || gemm.product.fold(graph).length() > LONGEST_REPEATED_SUM
            }
            _ => false,
        };
        legal!(fits && launches[0].cost.tasks == 1, "a link cannot have this schedule");
    }
    Ok(stages)
}

impl Scheduler {
    /// Does `work` as for the inside of one task, which is a block of so many `rows` of `along`.
    fn within<T>(&mut self, along: Var, rows: i64, work: impl FnOnce(&mut Self) -> T) -> T {
        let outside = (self.machine, self.workspace, self.blocks);
        self.machine.barrier_nanos = f64::INFINITY;
        self.workspace = Workspace { bytes: SCRATCH_HEADER_BYTES, is_private: true };
        self.blocks = Some(ceil_div(along.extent, rows));
        let outcome = work(self);
        (self.machine, self.workspace, self.blocks) = outside;
        outcome
    }
}

impl ChainNest {
    /// Also gives its cost and its flops.
    pub fn plan(
        scheduler: &mut Scheduler,
        nest: &Nest,
        chain: &Chain,
    ) -> Result<(Self, Cost, i64)> {
        let along = nest.vars.get(chain.axis).filter(|var| (2..=var.extent).contains(&chain.rows));
        let &along = along.ok_or_else(|| illegal("its loop has no block of so many rows"))?;
        scheduler.within(along, chain.rows, |scheduler| {
            let block = block(scheduler, nest, along, chain.rows)?;
            legal!(chain.links.len() == block.links.len(), "it has {} links", block.links.len());
            Self::of(scheduler, block, &chain.links)
        })
    }

    fn of(
        scheduler: &mut Scheduler,
        block: Block,
        schedules: &[Schedule],
    ) -> Result<(Self, Cost, i64)> {
        let Block { members, first, rows, links: nests, mask } = block;
        let mut skipping = mask.map(|mask| {
            let loops = mask.columns.iter().map(|&var| (var, 1)).collect();
            let finite = scheduler.graph.expr(nests[0].roots[0]).access().expect("it is a store");
            let flags = [finite.memory, scheduler.workspace.reserve(1, Bool)];
            Skipping { mask, loops, granule: 1, flags }
        });
        let (mut prologue, mut links) = (Vec::new(), Vec::new());
        let (mut cost, mut flops, blocks) = (Cost::default(), 0i64, scheduler.blocks.unwrap_or(1));
        for (nest, schedule) in izip!(&nests, schedules) {
            for (stage, launches) in stages(scheduler, (nest, rows), schedule)? {
                let is_check = nest.vars.is_empty();
                let (is_prologue, own) =
                    (is_check || matches!(stage, Stage::Pack(..)), launches[0].cost);
                let (graph, own) =
                    (&scheduler.graph, if is_check { scheduler.amortized(own) } else { own });
                cost.nanos += own.nanos;
                cost.instructions += own.instructions;
                if is_prologue {
                    cost.repeated_nanos += own.nanos * blocks as f64;
                    prologue.push(stage);
                    continue;
                }
                flops = flops.saturating_add(launches[0].flops);
                skipping.iter_mut().for_each(|skipping| skipping.take_in(graph, nest, &stage));
                links.push(stage);
            }
        }
        cost.tasks = volume(&members).saturating_mul(blocks);
        cost.nanos *= cost.tasks as f64;
        let scratch_bytes = scheduler.workspace.bytes - SCRATCH_HEADER_BYTES;
        let flushed = flushed(&scheduler.graph, &links)
            .filter(|_| scheduler.machine.mode_switch_cycles.is_some());
        let plan = Self { members, first, rows, prologue, links, skipping, flushed, scratch_bytes };
        Ok((plan, cost, flops.saturating_mul(cost.tasks)))
    }

    /// The blocks in each member of the batch.
    pub fn blocks(&self) -> i64 {
        ceil_div(self.first.extent - 1, self.rows.extent) + 1
    }
}

/// A softmax that only a product reads may flush what underflows, since that product may.
fn flushed(graph: &Graph, links: &[Stage]) -> Option<usize> {
    let [_, Stage::Loops(weights), Stage::Product(gemm)] = links else { return None };
    let Expr::Store(_, stored) = graph.expr(weights.bands[0].roots[0]) else { return None };
    let is_default = gemm.product.fold(graph).precision == Some([Precision::Default; 2]);
    (is_default && graph.is_softmax(stored[0])).then_some(1)
}

impl Skipping {
    /// Notes the loops over the columns in a `stage` of `nest`.
    fn take_in(&mut self, graph: &Graph, nest: &Nest, stage: &Stage) {
        let steps = match stage {
            Stage::Product(gemm) => {
                // A unit of words has a loop of its own for k.
                let (k, nodes) = (gemm.product.last_k(graph), graph.reachable(&nest.roots));
                let folds = nodes.into_iter().filter_map(|node| match graph.expr(node) {
                    Expr::Fold(fold, _) => self.mask.columns.iter().find(|it| fold.vars == [**it]),
                    _ => None,
                });
                self.loops.extend(folds.map(|column| (k, column.extent / k.extent)).collect_vec());
                gemm.steps(graph)
            }
            Stage::Loops(plan) => {
                let outer = plan.bands.iter().flat_map(|band| band.loops.iter().copied());
                let inner = plan.inner.iter().map(|(&var, own)| (var, own.role));
                outer.chain(inner).map(|(var, role)| (var, role.step())).collect()
            }
            _ => Vec::new(),
        };
        for (&(var, scale), (other, step)) in self.loops.iter().cartesian_product(steps) {
            self.granule = lcm(self.granule, if var == other { scale * step } else { 1 });
        }
    }
}
