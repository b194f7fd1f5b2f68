//! Decides how the loops of a nest are spread over blocks, teams, threads and lanes.

use itertools::Itertools;

use super::VECTOR_BYTES;
use super::kernels::{Geometry, Kernels};
use super::team::MOST_UNROLLED_STEPS;
use crate::codegen::graph::index::{Var, ceil_div, ceil_power_of_two};
use crate::codegen::graph::{Expr, Fold, Graph, Nest, Node, volume};

/// In a larger block a thread could have too few registers.
pub const MOST_THREADS: i64 = 512;
const USUAL_THREADS: i64 = 256;

/// Threads that read side by side take whole lines of the cache if they cover so many bytes.
const LINE_BYTES: i64 = 128;

/// The steps that a member of a team should have, to be worth joining.
const LEAST_STEPS: i64 = 4;

/// So many steps of a member take as long as one more launch.
const STEPS_IN_A_LAUNCH: i64 = 24;

/// The instructions in all lanes of a thread: at most, and where there are few threads anyway.
const LARGEST_BODY: i64 = 2400;
const SMALL_BODY: i64 = 200;

/// Fewer elements than this are not worth vectors.
const LEAST_VECTORIZED: i64 = 128;

/// Beyond this stride, each element that a warp reads is in a sector of its own.
pub const FAR_STRIDE: i64 = 8;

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
}

impl Layout {
    pub fn choose(kernels: &Kernels, nest: &Nest) -> Self {
        Self::for_teams(kernels, nest).unwrap_or_else(|| Self::for_threads(kernels, nest))
    }

    /// Each thread works alone.
    fn for_threads(kernels: &Kernels, nest: &Nest) -> Self {
        let (count, size) = (volume(&nest.vars), kernels.graph.size(&nest.roots));
        let mut lanes = nest.vars.last().map_or(1, |&last| lanes(kernels, &nest.roots, last));
        let has_folds = !folds_over(&kernels.graph, nest).is_empty();
        let is_slow = |lanes| has_folds || size * lanes > SMALL_BODY;
        let is_few = |lanes| count / lanes < kernels.capacity() / 4;
        while lanes > 1 && (count < LEAST_VECTORIZED || is_slow(lanes) && is_few(lanes)) {
            lanes /= 2;
        }
        // A thread that cannot load vectors keeps memory busy with several loads.
        let is_light = kernels.optimize && lanes == 1 && !is_slow(LEAST_STEPS);
        let turns = if is_light && count >= 16 * kernels.capacity() { LEAST_STEPS } else { 1 };
        Self {
            rows: nest.vars.clone(),
            inner: Vec::new(),
            folds: Vec::new(),
            team: 1,
            threads: kernels.spread(count / lanes).threads,
            is_across: true,
            row_lanes: lanes,
            step_lanes: 1,
            turns,
        }
    }

    /// Teams share the fold that is the most work, if that is better.
    fn for_teams(kernels: &Kernels, nest: &Nest) -> Option<Self> {
        let graph = &kernels.graph;
        let mut folds = folds_over(graph, nest);
        folds.retain(|&node| kernels.optimize && graph.may_reorder(fold_at(graph, node)));
        let work = |node| volume(graph.vars(node)).saturating_mul(fold_at(graph, node).length());
        let main = folds.iter().copied().max_by_key(|&node| work(node))?;
        let (mut rows, inner): (Vec<Var>, Vec<Var>) =
            nest.vars.iter().partition(|&&var| graph.depends(main, var));
        folds.retain(|&node| graph.vars(node).iter().all(|var| rows.contains(var)));

        let fold = by_strides(graph, fold_at(graph, main));
        let cost = |var| stride_cost(graph, &fold, var);
        let along = fold.vars[fold.vars.len() - 1];
        let nearest = rows.iter().copied().rev().min_by_key(|&var| cost(var));
        // Threads that are busy without joining can afford somewhat wider strides.
        let slack = if volume(&rows) >= kernels.capacity() { 3 } else { 0 };
        let is_nearer =
            |&var: &Var| cost(var) < cost(along) || cost(var) <= cost(along).saturating_mul(slack);
        let across = nearest.filter(is_nearer);
        rows.sort_by_key(|&var| Some(var) == across);
        let mut layout = match across {
            Some(var) => {
                let lanes = lanes(kernels, &nest.roots, var);
                Self::across(kernels, rows, fold.length(), [lanes, 1])
            }
            None => {
                let is_picky = |&root: &Node| {
                    inner.last().is_some_and(|&last| graph.expr(root).needs_one_at_a_time(last))
                };
                let is_scalar = nest.roots.iter().any(is_picky);
                let lanes = if is_scalar { 1 } else { lanes(kernels, &fold.inputs, along) };
                Self::along(kernels, rows, fold.length(), lanes)
            }
        };
        (layout.inner, layout.folds) = (inner, folds);
        let is_alone = layout.team == 1 && layout.is_across;
        (!is_alone && layout.shared_bytes(kernels) <= kernels.gpu.shared_bytes).then_some(layout)
    }

    /// Teams for `rows` of `length` steps that lie side by side in memory.
    pub fn along(kernels: &Kernels, rows: Vec<Var>, length: i64, lanes: i64) -> Self {
        let (count, steps, warp) = (volume(&rows), length / lanes, kernels.gpu.warp);
        let most = ceil_power_of_two(steps).min(kernels.block.unwrap_or(MOST_THREADS));
        let mut team = match steps {
            // One warp needs no barrier.
            _ if steps <= MOST_UNROLLED_STEPS * warp => ceil_power_of_two(steps / 2).clamp(8, warp),
            _ if steps <= MOST_UNROLLED_STEPS * USUAL_THREADS => {
                ceil_power_of_two(steps / LEAST_STEPS).min(USUAL_THREADS)
            }
            _ => MOST_THREADS,
        };
        while count.saturating_mul(team) < kernels.capacity() && team < most {
            team *= 2;
        }
        let team = team.min(most);
        let threads = kernels.spread(count.saturating_mul(team)).threads.max(team);
        Self { is_across: false, step_lanes: lanes, ..Self::of(rows, team, threads) }
    }

    /// Teams for `rows` that lie side by side, with lanes for the rows and for the steps.
    pub fn across(
        kernels: &Kernels,
        rows: Vec<Var>,
        length: i64,
        [row_lanes, step_lanes]: [i64; 2],
    ) -> Self {
        let count = volume(&rows) / row_lanes;
        let side_by_side = if row_lanes > 1 { VECTOR_BYTES as i64 } else { 4 };
        let least_teams = ceil_power_of_two(count).min(LINE_BYTES / side_by_side);
        let team = ceil_power_of_two(kernels.capacity() / count)
            .min(ceil_power_of_two(length / LEAST_STEPS.max(step_lanes)))
            .min(kernels.block.unwrap_or(MOST_THREADS) / least_teams);
        let threads = kernels.spread(count * team).threads.max(team * least_teams);
        Self { row_lanes, step_lanes, ..Self::of(rows, team, threads) }
    }

    fn of(rows: Vec<Var>, team: i64, threads: i64) -> Self {
        let (inner, folds) = (Vec::new(), Vec::new());
        let (row_lanes, step_lanes) = (1, 1);
        Self { rows, inner, folds, team, threads, is_across: true, row_lanes, step_lanes, turns: 1 }
    }

    pub fn geometry(&self) -> Geometry {
        let teams = volume(&self.rows) / self.row_lanes;
        let blocks = ceil_div(teams, self.threads / self.team * self.turns);
        Geometry { blocks, threads: self.threads }
    }

    /// Into how many parts loops of `length` steps should be cut, to keep the device busy.
    pub fn parts(&self, kernels: &Kernels, length: i64) -> i64 {
        let (blocks, steps) = (self.geometry().blocks, length / (self.team * self.step_lanes));
        if 4 * blocks >= 3 * kernels.gpu.processors || steps <= STEPS_IN_A_LAUNCH {
            return 1;
        }
        let wanted = (4 * kernels.gpu.processors / blocks).min(steps / LEAST_STEPS);
        ceil_div(steps, ceil_div(steps, wanted))
    }

    /// No less than the teams need to join their totals.
    fn shared_bytes(&self, kernels: &Kernels) -> i64 {
        let (graph, teams) = (&kernels.graph, self.threads / self.team);
        let slots = (self.threads / kernels.gpu.warp * teams).min(self.threads) * self.row_lanes;
        let members = self.folds.iter().flat_map(|&node| &fold_at(graph, node).inputs);
        members.map(|&member| slots * graph.ty(member).bytes() as i64 + 64).sum()
    }
}

pub fn fold_at(graph: &Graph, node: Node) -> &Fold {
    graph.expr(node).as_fold().expect("it is a fold")
}

/// A member of each fold that is inside no loops but those of `nest`, after those that it reads.
pub fn folds_over(graph: &Graph, nest: &Nest) -> Vec<Node> {
    let is_outermost = |&node: &Node| graph.vars(node).iter().all(|var| nest.vars.contains(var));
    let nodes = graph.reachable(&nest.roots).into_iter().filter(is_outermost);
    let folds = nodes.filter(|&node| graph.expr(node).as_fold().is_some());
    folds.unique_by(|&node| fold_at(graph, node)).collect()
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
        let stride = access.offset.stride(var).map_or(FAR_STRIDE / 2, i64::abs);
        stride.clamp(1, FAR_STRIDE).saturating_mul(volume(graph.vars(node)))
    };
    graph.varying(&fold.inputs, &fold.vars).into_iter().map(cost).fold(0, i64::saturating_add)
}

/// How many neighbours along `var` a thread should take at once to compute `roots`.
pub fn lanes(kernels: &Kernels, roots: &[Node], var: Var) -> i64 {
    let graph = &kernels.graph;
    let varying = graph.varying(roots, &[var]);
    let is_dense = |&&node: &&Node| {
        graph.expr(node).access().is_some_and(|at| at.offset.stride(var).map(i64::abs) == Some(1))
    };
    let widest = varying.iter().filter(is_dense).map(|&node| graph.ty(node).bytes()).max();
    let is_allowed = !varying.iter().any(|&node| graph.expr(node).needs_one_at_a_time(var));
    let Some(widest) = widest.filter(|_| kernels.optimize && is_allowed) else { return 1 };
    let size: i64 = varying.iter().map(|&node| graph.cost(node)).sum();
    let mut lanes = (VECTOR_BYTES / widest) as i64;
    while lanes > 1 && (var.extent % lanes != 0 || size * lanes > LARGEST_BODY) {
        lanes /= 2;
    }
    lanes
}
