//! Decides how the loops of a nest are spread over blocks, teams, threads and lanes.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{BUSY_THREADS, Geometry, Scheduler, VECTOR_BYTES};
use crate::codegen::graph::index::{Var, ceil_div, ceil_power_of_two};
use crate::codegen::graph::{Expr, Fold, Graph, LONGEST_SHUFFLED_STRIDE, Nest, Node, volume};
use crate::codegen::schedule::text::{is_default, legal};
use crate::types::Result;

/// In a larger block a thread could have too few registers.
pub const MOST_THREADS: i64 = 512;

/// A member's steps are all written out if they are this few. Then what one loop has loaded or
/// computed is still in registers for the next.
pub const MOST_UNROLLED_STEPS: i64 = 8;

/// The instructions in all lanes of a thread: at most, and where there are few threads anyway.
const LARGEST_BODY: i64 = 2400;
const SMALL_BODY: i64 = 200;

/// The schedule for the general kernel. A team of threads takes a row: it does the row's folds, and
/// then its stores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Threads {
    pub block: i64,
    /// The loops that have a team for each point, in order. A team shares the others.
    pub rows: Vec<usize>,
    /// The threads in a team, if they are several.
    #[serde(skip_serializing_if = "is_default")]
    pub team: Option<i64>,
    /// Whether neighbouring threads take the steps of one row, and not neighbouring rows.
    #[serde(skip_serializing_if = "is_default")]
    pub along: bool,
    /// The neighbouring rows that go in the lanes of a thread, or else the neighbouring steps.
    #[serde(skip_serializing_if = "is_default")]
    pub row_lanes: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub step_lanes: Option<i64>,
    /// The rows that a thread takes one after the other.
    #[serde(skip_serializing_if = "is_default")]
    pub turns: Option<i64>,
}

/// The plan for [`Threads`].
#[derive(Clone, Debug)]
pub struct Layout {
    /// There is a team for each point of these loops.
    pub rows: Vec<Var>,
    /// The other loops, which a team shares as it does its folds.
    pub inner: Vec<Var>,
    /// The first member of each fold that teams share, each after those that it reads.
    pub folds: Vec<Node>,
    /// The threads in a team and in a block.
    pub team: i64,
    pub threads: i64,
    /// Whether neighbouring threads take neighbouring rows, and not the steps of one row.
    pub is_across: bool,
    /// The neighbouring rows that go in the lanes of a thread, or else the neighbouring steps.
    pub row_lanes: i64,
    pub step_lanes: i64,
    /// The rows that a team takes one after the other.
    pub turns: i64,
    /// The steps in each trip of a team's longer loops, whose loads are in flight together.
    pub steps_in_flight: i64,
}

impl Layout {
    pub fn plan(scheduler: &Scheduler, nest: &Nest, schedule: &Threads) -> Result<Self> {
        let (graph, threads) = (&scheduler.graph, scheduler.check_block(schedule.block)?);
        let are_loops = schedule.rows.iter().all_unique()
            && schedule.rows.iter().all(|&it| it < nest.vars.len());
        legal!(are_loops, "its rows are not among its {} loops", nest.vars.len());
        let counts = [schedule.team, schedule.row_lanes, schedule.step_lanes, schedule.turns];
        let [team, row_lanes, step_lanes, turns] = counts.map(|count| count.unwrap_or(1));
        let is_within =
            |count: i64, most: i64| (1..=most).contains(&count) && count.count_ones() == 1;
        legal!(is_within(team, threads), "a team of {team} does not divide the block");
        let are_lanes = is_within(row_lanes.max(step_lanes), VECTOR_BYTES as i64)
            && row_lanes.min(step_lanes) == 1;
        legal!(are_lanes, "lanes are a small power of two, for rows or for steps");
        legal!(
            is_within(turns, if team > 1 { 1 } else { MOST_UNROLLED_STEPS }),
            "it cannot take {turns} turns"
        );

        let rows = schedule.rows.iter().map(|&axis| nest.vars[axis]).collect_vec();
        let inner = nest.vars.iter().copied().filter(|var| !rows.contains(var)).collect_vec();
        let is_alone = team == 1 && !schedule.along;
        let mut folds = graph.outermost_folds(nest);
        folds.retain(|&node| {
            !is_alone
                && graph.may_reorder(graph.fold_at(node))
                && graph.vars(node).iter().all(|it| rows.contains(it))
        });
        let fits = |var: Option<&Var>| {
            var.is_some_and(|&var| {
                var.extent % row_lanes == 0 && allows_lanes(graph, &nest.roots, var)
            })
        };
        legal!(row_lanes == 1 || fits(rows.last()), "its rows cannot have {row_lanes} lanes");
        let is_free = inner.last().is_none_or(|&var| allows_lanes(graph, &nest.roots, var));
        legal!(step_lanes == 1 || is_free, "its steps cannot have lanes");

        let layout =
            Self::of(scheduler, rows, team, threads).with_lanes(scheduler, [row_lanes, step_lanes]);
        let layout = Self { inner, folds, is_across: !schedule.along, turns, ..layout };
        let is_small = layout.shared_bytes(scheduler) <= scheduler.gpu.shared_bytes;
        legal!(is_small, "its teams need too much shared memory");
        Ok(layout)
    }

    /// The schedule that gives this plan for loops over `vars`.
    pub fn describe(&self, vars: &[Var]) -> Threads {
        let several = |count: i64| (count > 1).then_some(count);
        Threads {
            block: self.threads,
            rows: self
                .rows
                .iter()
                .filter_map(|row| vars.iter().position(|var| var == row))
                .collect(),
            team: several(self.team),
            along: !self.is_across,
            row_lanes: several(self.row_lanes),
            step_lanes: several(self.step_lanes),
            turns: several(self.turns),
        }
    }

    pub fn choose(scheduler: &Scheduler, nest: &Nest) -> Self {
        Self::for_teams(scheduler, nest).unwrap_or_else(|| Self::for_threads(scheduler, nest))
    }

    /// Each thread works alone.
    fn for_threads(scheduler: &Scheduler, nest: &Nest) -> Self {
        let (count, size) = (volume(&nest.vars), scheduler.graph.size(&nest.roots));
        let mut lanes = nest.vars.last().map_or(1, |&last| lanes(scheduler, &nest.roots, last));
        let has_folds = !scheduler.graph.outermost_folds(nest).is_empty();
        let is_slow = |lanes| has_folds || size * lanes > SMALL_BODY;
        let is_few = |lanes| count / lanes < scheduler.capacity() / 4;
        while lanes > 1 && (count < 4 * scheduler.gpu.warp || is_slow(lanes) && is_few(lanes)) {
            lanes /= 2;
        }
        // A thread that cannot load vectors keeps memory busy with several loads.
        let misses = scheduler.misses();
        let is_light = scheduler.optimize && lanes == 1 && !is_slow(misses);
        let turns = if is_light && count >= 4 * misses * scheduler.capacity() { misses } else { 1 };
        let layout = Self::of(scheduler, nest.vars.clone(), 1, scheduler.block_for(count / lanes));
        Self { turns, ..layout.with_lanes(scheduler, [lanes, 1]) }
    }

    /// Teams share the fold that is the most work, if that is better.
    fn for_teams(scheduler: &Scheduler, nest: &Nest) -> Option<Self> {
        let graph = &scheduler.graph;
        let mut folds = graph.outermost_folds(nest);
        folds.retain(|&node| scheduler.optimize && graph.may_reorder(graph.fold_at(node)));
        let work = |node| volume(graph.vars(node)).saturating_mul(graph.fold_at(node).length());
        let main = folds.iter().copied().max_by_key(|&node| work(node))?;
        let (mut rows, inner): (Vec<Var>, Vec<Var>) =
            nest.vars.iter().partition(|&&var| graph.depends(main, var));
        folds.retain(|&node| graph.vars(node).iter().all(|var| rows.contains(var)));

        let fold = by_strides(graph, graph.fold_at(main));
        let cost = |var| stride_cost(graph, &fold, var);
        let along = fold.vars[fold.vars.len() - 1];
        let nearest = rows.iter().copied().rev().min_by_key(|&var| cost(var));
        // Threads that are busy without joining can afford somewhat wider strides.
        let slack = if volume(&rows) >= scheduler.capacity() { 3 } else { 0 };
        let is_nearer =
            |&var: &Var| cost(var) < cost(along) || cost(var) <= cost(along).saturating_mul(slack);
        let across = nearest.filter(is_nearer);
        rows.sort_by_key(|&var| Some(var) == across);
        let mut layout = match across {
            Some(var) => {
                let lanes = lanes(scheduler, &nest.roots, var);
                Self::across(scheduler, rows, fold.length(), [lanes, 1])
            }
            None => {
                let is_picky = |&root: &Node| {
                    inner.last().is_some_and(|&last| graph.expr(root).needs_one_at_a_time(last))
                };
                let is_scalar = nest.roots.iter().any(is_picky);
                let lanes = if is_scalar { 1 } else { lanes(scheduler, &fold.inputs, along) };
                Self::along(scheduler, rows, fold.length(), lanes)
            }
        };
        (layout.inner, layout.folds) = (inner, folds);
        let is_alone = layout.team == 1 && layout.is_across;
        (!is_alone && layout.shared_bytes(scheduler) <= scheduler.gpu.shared_bytes)
            .then_some(layout)
    }

    /// Teams for `rows` of `length` steps that lie side by side in memory.
    pub fn along(scheduler: &Scheduler, rows: Vec<Var>, length: i64, lanes: i64) -> Self {
        let (count, steps, warp) = (volume(&rows), length / lanes, scheduler.gpu.warp);
        let most = ceil_power_of_two(steps).min(scheduler.site.block.unwrap_or(MOST_THREADS));
        let mut team = match steps {
            // One warp needs no barrier.
            _ if steps <= MOST_UNROLLED_STEPS * warp => ceil_power_of_two(steps / 2).clamp(8, warp),
            _ if steps <= MOST_UNROLLED_STEPS * (BUSY_THREADS / 2) => {
                ceil_power_of_two(steps / scheduler.misses()).min(BUSY_THREADS / 2)
            }
            _ => MOST_THREADS,
        };
        while count.saturating_mul(team) < scheduler.capacity() && team < most {
            team *= 2;
        }
        let team = team.min(most);
        let threads = scheduler.block_for(count.saturating_mul(team)).max(team);
        Self {
            is_across: false,
            ..Self::of(scheduler, rows, team, threads).with_lanes(scheduler, [1, lanes])
        }
    }

    /// Teams for `rows` that lie side by side, with lanes for the rows and for the steps.
    pub fn across(
        scheduler: &Scheduler,
        rows: Vec<Var>,
        length: i64,
        [row_lanes, step_lanes]: [i64; 2],
    ) -> Self {
        let count = volume(&rows) / row_lanes;
        let side_by_side = if row_lanes > 1 { VECTOR_BYTES as i64 } else { 4 };
        let least_teams =
            ceil_power_of_two(count).min(scheduler.machine.vector_bytes / side_by_side);
        let team = ceil_power_of_two(scheduler.capacity() / count)
            .min(ceil_power_of_two(length / scheduler.misses().max(step_lanes)))
            .min(scheduler.site.block.unwrap_or(MOST_THREADS) / least_teams);
        let threads = scheduler.block_for(count * team).max(team * least_teams);
        Self::of(scheduler, rows, team, threads).with_lanes(scheduler, [row_lanes, step_lanes])
    }

    fn of(scheduler: &Scheduler, rows: Vec<Var>, team: i64, threads: i64) -> Self {
        let (inner, folds, steps_in_flight) = (Vec::new(), Vec::new(), scheduler.misses());
        let [row_lanes, step_lanes, turns] = [1; 3];
        Self {
            rows,
            inner,
            folds,
            team,
            threads,
            is_across: true,
            row_lanes,
            step_lanes,
            turns,
            steps_in_flight,
        }
    }

    /// Scalar loads need twice as many in flight as vectors.
    fn with_lanes(self, scheduler: &Scheduler, [row_lanes, step_lanes]: [i64; 2]) -> Self {
        let steps_in_flight = scheduler.misses() * if row_lanes * step_lanes == 1 { 2 } else { 1 };
        Self { row_lanes, step_lanes, steps_in_flight, ..self }
    }

    pub fn geometry(&self) -> Geometry {
        let teams = volume(&self.rows) / self.row_lanes;
        let blocks = ceil_div(teams, self.threads / self.team * self.turns);
        Geometry { blocks, threads: self.threads }
    }

    /// Into how many parts loops of `length` steps should be cut, to keep the device busy.
    pub fn parts(&self, scheduler: &Scheduler, length: i64) -> i64 {
        let (blocks, steps) = (self.geometry().blocks, length / (self.team * self.step_lanes));
        let machine = &scheduler.machine;
        let waiting = machine
            .nanos(steps as f64 * machine.memory().latency_cycles / machine.overlapped_misses);
        if 4 * blocks >= 3 * scheduler.processors() || waiting <= machine.launch_nanos {
            return 1;
        }
        let wanted = (4 * scheduler.processors() / blocks).min(steps / scheduler.misses()).max(1);
        ceil_div(steps, ceil_div(steps, wanted))
    }

    /// No less than the teams need to join their totals.
    fn shared_bytes(&self, scheduler: &Scheduler) -> i64 {
        let (graph, teams) = (&scheduler.graph, self.threads / self.team);
        let slots = (self.threads / scheduler.gpu.warp * teams).min(self.threads) * self.row_lanes;
        let members = self.folds.iter().flat_map(|&node| &graph.fold_at(node).inputs);
        members.map(|&member| slots * graph.ty(member).bytes() as i64 + 64).sum()
    }
}

impl Scheduler {
    /// The loads that a thread should have in flight, which is also the fewest steps worth joining.
    fn misses(&self) -> i64 {
        ceil_power_of_two(self.machine.overlapped_misses as i64).min(MOST_UNROLLED_STEPS)
    }
}

fn allows_lanes(graph: &Graph, roots: &[Node], var: Var) -> bool {
    !graph.varying(roots, &[var]).iter().any(|&node| graph.expr(node).needs_one_at_a_time(var))
}

/// `fold` with the loop innermost along which its loads are nearest to each other.
pub fn by_strides(graph: &Graph, fold: &Fold) -> Fold {
    let nearest = fold.vars.iter().copied().rev().min_by_key(|&var| stride_cost(graph, fold, var));
    let vars = fold.vars.iter().copied().sorted_by_key(|&var| Some(var) == nearest).collect();
    Fold { vars, ..fold.clone() }
}

/// How much memory a step of `fold` touches if neighbouring threads take neighbours along `var`.
/// A load counts for as much as its array is large.
fn stride_cost(graph: &Graph, fold: &Fold, var: Var) -> i64 {
    let cost = |node| {
        let Expr::Load(access) = graph.expr(node) else { return 0 };
        let stride = access.offset.stride(var).map_or(LONGEST_SHUFFLED_STRIDE / 2, i64::abs);
        stride.clamp(1, LONGEST_SHUFFLED_STRIDE).saturating_mul(volume(graph.vars(node)))
    };
    graph.varying(&fold.inputs, &fold.vars).into_iter().map(cost).fold(0, i64::saturating_add)
}

/// How many neighbours along `var` a thread should take at once to compute `roots`.
pub fn lanes(scheduler: &Scheduler, roots: &[Node], var: Var) -> i64 {
    let graph = &scheduler.graph;
    let varying = graph.varying(roots, &[var]);
    let is_dense = |&&node: &&Node| {
        graph.expr(node).access().is_some_and(|at| at.offset.stride(var).map(i64::abs) == Some(1))
    };
    let widest = varying.iter().filter(is_dense).map(|&node| graph.ty(node).bytes()).max();
    let is_allowed = allows_lanes(graph, roots, var);
    let Some(widest) = widest.filter(|_| scheduler.optimize && is_allowed) else { return 1 };
    let size: i64 = varying.iter().map(|&node| graph.cost(node)).sum();
    let mut lanes = (VECTOR_BYTES / widest) as i64;
    while lanes > 1 && (var.extent % lanes != 0 || size * lanes > LARGEST_BODY) {
        lanes /= 2;
    }
    lanes
}
