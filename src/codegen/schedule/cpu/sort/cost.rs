//! The launches of a sort, and the time of each.

use super::{Method, Network, Phase, Round, Shared, SortNest, records};
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::graph::{Graph, Nest};
use crate::codegen::schedule::cpu::PlannedLaunch;
use crate::codegen::schedule::{Cost, Machine, Traffic};

/// The cycles that it takes to find the least of a vector's lanes.
const REDUCTION_CYCLES: i64 = 10;

/// The cycles for each element of a merge besides the comparator's: it waits for a load.
const MERGE_CYCLES: f64 = 8.0;

/// For a row: the cycles to enter all groups, and those of all rounds.
pub fn tournament_cycles(sort: &Sort, lanes: i64, group: i64, words: i64) -> [i64; 2] {
    let groups = ceil_div(sort.along.extent, group);
    let round = 14 * REDUCTION_CYCLES + (6 * group + 2 * groups) * words / lanes;
    [
        2 * sort.along.extent / lanes + REDUCTION_CYCLES * groups,
        sort.place.extent.saturating_mul(round),
    ]
}

/// What a launch does to each row.
struct Work {
    /// Comparisons, or elements that are moved.
    operations: f64,
    cycles: f64,
    /// How often it goes through all records.
    passes: f64,
    scalars: Vec<i64>,
}

impl SortNest {
    pub fn launches(&self, graph: &Graph, machine: &Machine) -> Vec<PlannedLaunch> {
        let (sort, phase) = (&self.sort, self.shared.as_ref().map(|it| it.phase));
        let fields =
            records(graph, sort, matches!(self.method, Method::Tournament { .. })).map(|it| it.1);
        let (words, word) =
            fields.map_or((2, 4), |it| (it.words() as i64, it.integer().bytes() as i64));
        let (rows, length) = (sort.row.extent as f64, sort.along.extent as f64);
        let (mut works, instructions) = match self.method {
            Method::Merge => (self.merge_work(), 40 + sort.comparator.steps.len() as i64),
            Method::Network(network) => {
                let shuffles = self.lanes * i64::from(self.lanes.ilog2());
                (self.network_work(network, words), (100 + 6 * shuffles) * words)
            }
            Method::Tournament { group } => {
                let [entering, playing] =
                    tournament_cycles(sort, self.lanes, group, words).map(|it| it as f64);
                let [starts, ends] = [Phase::Start, Phase::Finish]
                    .map(|it| f64::from(phase.is_none_or(|own| own == it)));
                let operations = starts * length + ends * (sort.place.extent * group) as f64;
                let work = Work {
                    operations,
                    cycles: starts * entering + ends * playing,
                    passes: 0.0,
                    scalars: Vec::new(),
                };
                (vec![work], 200 * words)
            }
        };

        let reading =
            graph.work(&Nest { vars: vec![sort.row, sort.along], roots: sort.inputs.clone() });
        let input_bytes = rows * length * graph.ty(sort.inputs[0]).bytes() as f64;
        let reading = machine.arithmetic(reading)
            + machine.transfer(Traffic::in_order(input_bytes), input_bytes);
        // Each output is gathered from the inputs.
        let writing =
            machine.nanos(2.0 * rows * (sort.place.extent as usize * sort.outputs.len()) as f64);
        let record_bytes = length * (words * word) as f64;
        let tasks =
            if phase.is_some() { sort.row.extent * self.pieces() } else { self.tasks.count() };
        let launch = |work: Work| {
            let footprint = record_bytes * if phase.is_some() { rows } else { 1.0 };
            let moving = machine.transfer(Traffic::in_order(work.passes * record_bytes), footprint);
            let own = rows * machine.overlapped(machine.nanos(work.cycles), moving);
            let ends = match phase {
                None => reading + writing,
                Some(Phase::Start) => reading,
                Some(Phase::Finish) => writing,
                Some(_) => 0.0,
            };
            let cost = Cost { nanos: own + ends, tasks, repeated_nanos: 0.0, instructions: 0.0 };
            PlannedLaunch { cost, flops: (rows * work.operations) as i64, scalars: work.scalars }
        };
        let mut launches: Vec<_> = works.drain(..).map(launch).collect();
        launches[0].cost.instructions = instructions as f64;
        launches
    }

    fn merge_work(&self) -> Vec<Work> {
        let (sort, length) = (&self.sort, self.sort.along.extent as f64);
        let each = MERGE_CYCLES + sort.comparator.steps.len() as f64 / 2.0;
        let work = |passes: u32, scalars| {
            let operations = length * f64::from(passes);
            Work { operations, cycles: operations * each, passes: passes.into(), scalars }
        };
        let all = ceil_power_of_two(sort.along.extent).ilog2();
        match self.shared {
            None => vec![work(all, Vec::new())],
            Some(Shared { phase: Phase::Start, piece, .. }) => {
                vec![work(piece.ilog2(), Vec::new())]
            }
            Some(Shared { phase: Phase::Merge, piece, .. }) => {
                (piece.ilog2()..all).map(|pass| work(1, vec![pass.into()])).collect()
            }
            Some(_) => vec![work(0, Vec::new())],
        }
    }

    fn network_work(&self, network: Network, words: i64) -> Vec<Work> {
        // A block that is not full costs as much as one that is.
        let rows = self.sort.row.extent;
        let waste = (ceil_div(rows, network.rows()) * network.rows()) as f64 / rows as f64;
        let vectors = waste * network.run as f64 / network.lanes as f64;
        let work = |stages: i64, shuffled: i64, passes: i64, scalars| Work {
            operations: (stages + shuffled) as f64 * network.run as f64 / 2.0,
            cycles: vectors * (stages + 3 * shuffled) as f64 * (2 * words - 1) as f64 / 2.0,
            passes: passes as f64,
            scalars,
        };
        let triangle = |count: i64| count * (count + 1) / 2;
        let [vertical, own, cached] =
            [network.vertical_phases(), network.own_phases(), network.chunk.ilog2()].map(i64::from);
        let (transposing, across) = (i64::from(network.lanes.ilog2()), (own - vertical).max(0));
        let stages = network.kept.map_or(triangle(own) - triangle(across), |kept| 2 * kept as i64);
        let passes = (cached..own).map(|phase| 2 + (phase.min(vertical) - cached) / 3).sum::<i64>();
        let round = |round| match round {
            Round::Lanes { phase } => work(0, phase - vertical, 1, vec![phase, -1, -1]),
            Round::Vectors { phase, first, end } => {
                work(end - first, 0, 1 + (end - first - cached).max(0) / 3, vec![phase, first, end])
            }
        };
        let turns = if network.rows() > 1 { 2 } else { 1 };
        match self.shared.as_ref().map(|it| it.phase) {
            None => {
                vec![work(stages, triangle(across) + turns * transposing, passes + 2, Vec::new())]
            }
            Some(Phase::Start) => vec![work(stages, 0, passes + 1, Vec::new())],
            Some(Phase::Merge) => network.rounds().into_iter().map(round).collect(),
            Some(Phase::Transpose) => {
                vec![Work { operations: 0.0, ..work(0, transposing, 2, Vec::new()) }]
            }
            Some(Phase::Restore) => vec![work(0, 0, 0, Vec::new())],
            Some(Phase::Finish) => vec![work(0, 0, 1, Vec::new())],
        }
    }
}
