//! The kernels for inclusive prefixes along an axis.
//!
//! A team walks along a row with the total so far. Each member scans a few neighbours, and the team
//! scans the members' totals. Long rows are cut into parts, whose totals an earlier launch finds.

use itertools::{Itertools, izip};

use super::kernels::Kernels;
use super::share::Share;
use super::team::Team;
use super::thread::Evaluator;
use crate::codegen::element::Element;
use crate::codegen::evaluate::{Loop, Partial, Role, TileScan, Walk};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::scalarize::Scan;
use crate::codegen::graph::{Fold, Guard, Node};
use crate::codegen::schedule::gpu::{Geometry, TeamScan};

pub fn by_teams(kernels: &mut Kernels, plan: &TeamScan) {
    let TeamScan { ref scan, ref fold, ref layout, part, ref totals } = *plan;
    kernels.launch(layout.geometry(), |evaluator| {
        let lane = evaluator.take_lanes(layout.step_lanes);
        let mut team = Team::new(evaluator, layout, lane);
        let number = team.number(evaluator, 0, 1);
        let row = Share::new(&mut evaluator.graph, &layout.rows, number, None);
        let before = totals
            .as_ref()
            .map(|totals| total_before(evaluator, &team, &row, fold, (part, totals)))
            .map(|total| Partial { total, is_empty: None });
        (team.part, team.parts) = (row.position(part), part.extent);
        let step = evaluator.graph.var(team.step_count(&fold.vars));
        let share = team.share(&mut evaluator.graph, &fold.vars, step.into());
        // A member past the end repeats an element, which comes after all that are stored.
        let stores = row.without(part).and(share).apply(&mut evaluator.graph, &scan.nest.roots);
        let walk = Walk::new(scan, &stores, Loop::whole(step, Role::Plain));
        evaluator.scan(walk, before, &mut |this, inputs| by_team(this, &team, fold, &inputs));
    });
}

/// The total of the parts before the team's own, from the loads `totals` of each `part`.
fn total_before<'e>(
    evaluator: &mut Evaluator<'e>,
    team: &Team,
    row: &Share,
    fold: &Fold,
    (part, totals): (Var, &[Node]),
) -> Vec<Element<'e>> {
    let graph = &mut evaluator.graph;
    let totals = row.clone().without(part).apply(graph, totals);
    let is_before = Guard::all([(row.position(part) - Index::from(part) - 1, part.extent)]);
    let is_before = is_before.expect("the first part is before the second");
    let choose = |(total, &none)| graph.choose(is_before.clone(), total, none);
    let inputs = izip!(totals, &fold.initial).map(choose).collect();
    team.fold(evaluator, &Fold { vars: vec![part], inputs, ..fold.clone() })
}

/// Scans the `inputs` of all members.
fn by_team<'e>(
    evaluator: &mut Evaluator<'e>,
    team: &Team,
    fold: &Fold,
    inputs: &[Element<'e>],
) -> TileScan<'e> {
    let emitter = evaluator.emitter;
    let combine = |a: &[Element<'e>], b: &[Element<'e>]| fold.combiner.emit(emitter, a, b);
    let lanes = evaluator.lane().map_or(1, |lane| lane.extent as usize);
    let mut run = inputs.iter().map(|it| it.splat(lanes)).collect_vec();
    let in_lane = |run: &[Element<'e>], lane| {
        run.iter().map(|input| input.map_parts(|part| part.extract(lane))).collect_vec()
    };
    let mut own = in_lane(&run, 0);
    for lane in 1..lanes {
        own = combine(&own, &in_lane(&run, lane));
        for (all, one) in izip!(&mut run, &own) {
            let parts = izip!(all.parts(), one.parts()).map(|(all, one)| all.insert(lane, one));
            *all = Element::from_parts(all.ty(), parts);
        }
    }
    let [before, all] = team.prefixes(evaluator, fold, own);
    TileScan { prefixes: combine(&before, &run), total: Some(all) }
}

/// A thread for each row, which keeps the order of the steps.
pub fn by_threads(kernels: &mut Kernels, scan: &Scan, geometry: Geometry) {
    let vars = &scan.nest.vars;
    kernels.launch(geometry, |evaluator| {
        let row = Share::new(&mut evaluator.graph, vars, evaluator.processor.number(), None);
        let stores = row.apply(&mut evaluator.graph, &scan.nest.roots);
        let walk = Walk::new(scan, &stores, Loop::whole(scan.along, Role::Plain));
        evaluator.scan(walk, None, &mut |_, inputs| TileScan::of_one_step(inputs));
    });
}
