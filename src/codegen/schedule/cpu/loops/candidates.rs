//! The few ways to run a nest of loops that are worth an estimate.

use itertools::{Itertools, iproduct};

use super::{
    Band, Collisions, InnerLoop, InnerLoops, LoopNest, Loops, allows_lanes, allows_own_lanes,
    allows_own_rows, allows_tasks, allows_unrolling, interleaved, staged_folds,
};
use crate::codegen::graph::index::{Var, ceil_power_of_two};
use crate::codegen::graph::{Expr, Fold, Graph, Nest, Node};
use crate::codegen::schedule::cpu::Scheduler;
use crate::codegen::schedule::cpu::blocking::{Blocking, Role, block_length};
use crate::codegen::schedule::cpu::tile::{LARGEST_TRANSPOSE, Tile};
use crate::codegen::schedule::{Cost, LINE_BYTES, Machine};

/// The most instructions that several rows or vectors of a loop's body may come to.
const LARGEST_BODY: i64 = 1000;

/// Tasks may repeat at most this share of a kernel's work.
const REPEATED_SHARE: f64 = 0.125;

pub fn candidates(scheduler: &mut Scheduler, nest: &Nest, meet: Collisions) -> Vec<(Loops, Cost)> {
    let graph = &mut scheduler.graph;
    let is_short = nest.vars.last().is_some_and(|&last| {
        let copied = graph.varying(&nest.roots, &[last]).into_iter().map(|it| graph.cost(it));
        copied.sum::<i64>().saturating_mul(last.extent) <= LARGEST_BODY
    });
    let flat = is_short.then(|| interleaved(graph, nest)).flatten();
    let mut found = Vec::new();
    for (nest, interleave) in [(Some(nest), false), (flat.as_ref(), true)] {
        let Some(nest) = nest else { continue };
        for mut plan in plans(scheduler, nest) {
            let (graph, machine) = (&scheduler.graph, &scheduler.machine);
            let mut cost = plan.cost(graph, machine, scheduler.calls_math);
            let wanted = machine.tasks_for(cost.nanos);
            plan.cut_into_tasks(graph, machine, nest, wanted, meet);
            cost.tasks = plan.tasks.count();
            found.push((plan.describe(graph, nest, interleave), cost));
        }
    }
    found
}

/// Plans that are one task each.
fn plans(scheduler: &mut Scheduler, nest: &Nest) -> Vec<LoopNest> {
    let Scheduler { graph, machine, calls_math, .. } = scheduler;
    let guards =
        graph.varying(&nest.roots, &nest.vars).into_iter().map(|it| graph.expr(it).guard());
    let peel = guards.flatten().any(|guard| !guard.always_holds());
    let mut plans = Vec::new();
    for tile in tiles(graph, machine, nest, *calls_math) {
        let band = Band { loops: order(&nest.vars, tile), roots: nest.roots.clone() };
        let plan = LoopNest::of(band, inner_loops(graph, machine, nest, tile), peel);
        // Folds with lanes of their own give one total at a time, which leaves what follows scalar.
        let folds = tile.lanes.is_none().then(|| staged_folds(graph, nest)).flatten();
        if let Some((folds, &last)) = folds.zip(nest.vars.last()) {
            let mut staged = plan.clone();
            let lanes = machine.common_lanes(graph, &graph.varying(&nest.roots, &[last]));
            staged.stage(graph, nest, &folds, order(&nest.vars, Tile::of_lanes(last, lanes)));
            let is_legal = allows_lanes(graph, &staged.bands[1].roots, &nest.vars, last);
            plans.extend(is_legal.then_some(staged));
        }
        plans.extend(transposing(graph, machine, &plan, tile));
        plans.push(plan);
    }
    plans
}

/// `plan` with rows for each fold that would gather what lies along another of its loops.
fn transposing(graph: &Graph, machine: &Machine, plan: &LoopNest, tile: Tile) -> Option<LoopNest> {
    let mut inner = plan.inner.clone();
    let nodes = graph.reachable(&plan.bands[0].roots).into_iter();
    for node in nodes.filter(|&node| tile.rows.is_none() && allows_own_rows(graph, node)) {
        let expr = graph.expr(node);
        let own = expr.own_vars().iter().copied().find(|var| plan.inner.contains_key(var));
        let Some(lanes) = own.or(tile.lanes.map(|(var, _)| var)) else { continue };
        let body = graph.varying(&expr.operands(), expr.own_vars());
        if let Some(&var) = transposed_vars(graph, &body, expr.own_vars(), lanes).first() {
            let side = machine.common_lanes(graph, &body).clamp(4, LARGEST_TRANSPOSE);
            inner.insert(var, InnerLoop { role: Role::Unroll(side), prefetch_bytes: None });
            let narrow =
                InnerLoop { role: Role::Vector(side.min(lanes.extent)), prefetch_bytes: None };
            inner.extend(own.map(|own| (own, narrow)));
        }
    }
    (inner.len() > plan.inner.len()).then(|| LoopNest { inner, ..plan.clone() })
}

/// The loops of a tile go innermost, and the others keep their order.
fn order(vars: &[Var], tile: Tile) -> Vec<(Var, Role)> {
    vars.iter().map(|&var| (var, tile.role(var))).sorted_by_key(|&(_, role)| role.depth()).collect()
}

fn tiles(graph: &Graph, machine: &Machine, nest: &Nest, calls_math: bool) -> Vec<Tile> {
    let Nest { vars, roots } = nest;
    let Some(&last) = vars.last() else { return vec![Tile::default()] };
    let varying = graph.varying(roots, vars);
    let folds = varying.iter().copied().filter(|&node| graph.expr(node).as_fold().is_some());
    let folds = folds.collect_vec();
    let has_fold = |var| folds.iter().any(|&fold| graph.depends(fold, var));
    let size: i64 = varying.iter().map(|&node| graph.code_size(node, calls_math)).sum();
    let fits = |copies: i64| copies == 1 || copies * size <= LARGEST_BODY;

    // A last loop that cannot fill a vector lets the one before it try.
    let width_along = |var| machine.common_lanes(graph, &graph.varying(roots, &[var]));
    let is_short = vars.len() > 1 && 2 * last.extent <= width_along(last);
    let along = vars.iter().copied().rev().take(1 + usize::from(is_short));
    let along = along.filter(|&var| allows_lanes(graph, roots, vars, var)).collect_vec();

    // Unrolling gives a fold independent totals, and lets them share loads.
    let most_rows = machine.registers / 4;
    let rows = vars.iter().copied().enumerate().filter(|&(axis, var)| {
        (axis + 2 >= vars.len() || var.extent <= most_rows)
            && has_fold(var)
            && allows_unrolling(graph, roots, var)
    });
    let rows = rows.map(|(_, var)| (var, if var.extent <= most_rows { var.extent } else { 4 }));
    let rows = [None].into_iter().chain(rows.map(Some)).collect_vec();
    let count = |side: Option<(Var, i64)>| side.map_or(1, |(_, count)| count);

    let mut tiles = Vec::new();
    for &var in &along {
        let width = width_along(var);
        for (&rows, vectors) in iproduct!(&rows, [1, 2, 4]) {
            let is_useful = vectors == 1 || var.extent > width * vectors / 2;
            let copies = count(rows) * vectors;
            let is_small = fits(copies) && 2 * copies <= machine.registers;
            if is_useful && is_small && rows.is_none_or(|(rows, _)| rows != var) {
                tiles.push(Tile { rows, lanes: Some((var, width * vectors)) });
            }
        }
        let side = width.min(LARGEST_TRANSPOSE);
        for across in transposed_vars(graph, &varying, vars, var) {
            let sides = [side, 4].into_iter().dedup().filter(|&rows| rows <= 4 || fits(rows));
            let tile = |rows| Tile { rows: Some((across, rows)), lanes: Some((var, side)) };
            tiles.extend(sides.map(tile).filter(|_| allows_unrolling(graph, roots, across)));
        }
    }
    if has_fold(last)
        || roots.iter().any(|&it| graph.expr(it).is_scattered(last))
        || !along.contains(&last)
    {
        let fitting = rows.into_iter().filter(|&rows| fits(2 * count(rows)) || rows.is_none());
        tiles.extend(fitting.map(|rows| Tile { rows, lanes: None }));
    }
    tiles
}

/// Those of `vars` along which one of `nodes` is loaded, while it lies across `lanes`.
fn transposed_vars(graph: &Graph, nodes: &[Node], vars: &[Var], lanes: Var) -> Vec<Var> {
    let is_along = |&var: &Var| {
        let is_load = |&node: &Node| matches!(graph.expr(node), Expr::Load(access) if access.is_transposed(var, lanes));
        var.extent >= 4 && nodes.iter().any(is_load)
    };
    vars.iter().copied().filter(is_along).collect()
}

/// Lanes for each fold and kept row that has none from the loops around it.
fn inner_loops(graph: &Graph, machine: &Machine, nest: &Nest, tile: Tile) -> InnerLoops {
    let mut inner = InnerLoops::default();
    for node in graph.reachable(&nest.roots).into_iter().rev().filter(|&it| graph.is_loop(it)) {
        let (expr, around) = (graph.expr(node), graph.vars(node));
        let [rows, lanes] = tile.counts(around);
        if lanes > 1 || around.iter().chain(expr.own_vars()).any(|var| inner.contains_key(var)) {
            continue;
        }
        let body = graph.varying(&expr.operands(), expr.own_vars());
        let width = machine.common_lanes(graph, &body);
        let cycles =
            |&var: &Var| Tile::of_lanes(var, width).cycles_per_element(graph, machine, &body);
        let allowed =
            expr.own_vars().iter().rev().filter(|&&var| allows_own_lanes(graph, node, var));
        let Some(&var) = allowed.min_by(|a, b| cycles(a).total_cmp(&cycles(b))) else { continue };

        // Enough totals that none waits for its last step, and two vectors to overlap long bodies.
        let members = expr.as_fold().map_or(1, |fold| fold.inputs.len() as i64);
        let chains = machine.latency_cycles / (cycles(&var) * width as f64 / 4.0).max(1.0);
        let chains = ceil_power_of_two(chains as i64).clamp(2, 4);
        let is_long = 4 * graph.size(&body) > LARGEST_BODY && expr.as_fold().is_none();
        let vectors = if is_long { 1 } else { (chains / rows / members).max(rows.min(2)) };
        let lanes = (width * vectors).min(var.extent);
        let lanes = if lanes > width { lanes / width * width } else { lanes };
        let is_innermost = nest.vars.last().is_some_and(|last| around.contains(last));
        let fold = expr.as_fold().filter(|_| is_innermost);
        let prefetch_bytes = fold.and_then(|fold| lead(graph, machine, fold, var, rows));
        inner.insert(var, InnerLoop { role: Role::Vector(lanes), prefetch_bytes });
    }
    inner
}

/// How far ahead a fold of so many `rows` should ask for a large matrix that it reads once, unless
/// the processor does that well enough by itself.
fn lead(graph: &Graph, machine: &Machine, fold: &Fold, var: Var, rows: i64) -> Option<i64> {
    let &load = graph.streams(fold, var).first()?;
    let (bytes, lead) = (graph.ty(load).bytes() as i64, machine.lead_bytes());
    let (row, whole) = (var.extent.saturating_mul(bytes), graph.expr(load).access()?.offset.most());
    if whole.saturating_mul(bytes) <= machine.l2_bytes()
        || machine.prefetched_streams > 1 && row >= 2 * lead
    {
        return None;
    }
    // Short rows that are read side by side are fetched a whole tile ahead.
    let tile = row.saturating_mul(rows);
    Some(if rows > 1 && tile <= 16 * lead { tile.max(3 * lead) } else { lead })
}

/// Cuts the loops of a band into about `wanted` tasks.
pub fn tasks(loops: &[(Var, Role)], wanted: i64) -> Blocking {
    Blocking::of(loops.iter().map(|&(var, role)| (var, task_step(role))), wanted)
}

/// Threads keep to whole cache lines of their own, even in arrays of bytes.
fn task_step(role: Role) -> i64 {
    match role {
        Role::Vector(lanes) => lanes.max(LINE_BYTES) / lanes * lanes,
        _ => role.step(),
    }
}

impl LoopNest {
    fn cut_into_tasks(
        &mut self,
        graph: &Graph,
        machine: &Machine,
        nest: &Nest,
        wanted: i64,
        meet: Collisions,
    ) {
        if wanted == 1 {
            return;
        }
        let (loops, work) = (&self.bands[0].loops, graph.work(nest) as f64);
        let inner = graph.reachable(&nest.roots).into_iter().filter(|&node| graph.is_loop(node));
        let inner = inner.collect_vec();
        let step = |(depth, &(var, role)): (usize, &(Var, Role))| {
            let later = self.bands[1..].iter().flat_map(|it| &it.loops).find(|it| it.0 == var);
            let step =
                task_step(later.map(|it| it.1).filter(|it| *it != Role::Plain).unwrap_or(role));
            // The windows of a scatter start anywhere, so tasks share the lines at both their ends.
            let step = match (role, graph.expr(nest.roots[0])) {
                (Role::Vector(_), Expr::Update(..)) => {
                    step * (4 / graph.ty(nest.roots[0]).bytes() as i64).max(1)
                }
                _ => step,
            };
            // Every task repeats the folds that are hoisted out of a loop that is cut.
            let outer = loops[..depth].iter().map(|it| it.0).collect_vec();
            let is_hoisted = |&&node: &&Node| graph.vars(node).iter().all(|it| outer.contains(it));
            let roots = inner.iter().filter(is_hoisted).copied().collect();
            let hoisted = graph.work(&Nest { vars: outer, roots }) as f64;
            let pieces = (work * REPEATED_SHARE / hoisted).min(var.extent as f64) as i64;
            let step = if step % role.step() == 0 { step } else { step * role.step() };
            allows_tasks(graph, &nest.roots, var, meet)
                .then(|| (var, block_length(var.extent, pieces, step)))
        };
        let free = loops.iter().enumerate().filter_map(step).collect_vec();

        // A transpose goes by squares, both of whose sides stay in the cache.
        let side = ceil_power_of_two((machine.l2_bytes() / 64).isqrt()).max(LINE_BYTES);
        self.tasks = match (&loops[..], &free[..]) {
            (&[.., (rows, Role::Unroll(_)), (lanes, Role::Vector(_))], [outer @ .., a, b])
                if inner.is_empty()
                    && [a.0, b.0] == [rows, lanes]
                    && rows.extent.min(lanes.extent) > side =>
            {
                Blocking([outer, &[(rows, side), (lanes, side)]].concat())
            }
            _ => Blocking::of(free, wanted),
        };
    }
}
