//! The schedules that sort rows, or find the first elements that sorting would give.
//!
//! If the comparator orders by a few keys, those are packed into records for a vector network, and
//! a few of many are found by a tournament. Any comparator can have a merge sort.
//!
//! Threads take whole rows, or share long ones in several launches. Every sort is stable, so all
//! give the same result wherever the comparator is an order.

mod cost;
mod network;

use serde::{Deserialize, Serialize};

pub use self::network::{Network, Round, STAGES};
use super::blocking::Blocking;
use super::{Scheduler, most_steps};
use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::keys::{Keys, RecordFields};
use crate::codegen::graph::scalarize;
use crate::codegen::graph::{Graph, Memory};
use crate::codegen::schedule::text::{is_default, legal};
use crate::types::ElementType::{I8, I32};
use crate::types::Result;

/// A network's code grows with the number of keys, and a merge's hardly does.
const MOST_KEYS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sort {
    pub by: Algorithm,
    /// The elements in a vector of the algorithm, which for a merge only reads and writes in them.
    pub lanes: i64,
    /// The rows of one task, if not all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<i64>,
    /// If threads share a row, the elements of one task: a power of two.
    #[serde(default, skip_serializing_if = "is_default")]
    pub piece: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Algorithm {
    Merge,
    /// A row lies across the lanes, and `chunk` vectors go through several passes at a time.
    Network {
        chunk: i64,
    },
    /// Each row has a lane of its own.
    NetworkPerLane {
        chunk: i64,
    },
    /// Each row has a lane of its own, whose least records are kept in registers.
    Insertion,
    /// Rows are cut into groups of so many elements.
    Tournament {
        group: i64,
    },
}

/// The plan for one kernel of a [`Sort`].
#[derive(Clone)]
pub struct SortNest {
    pub sort: scalarize::Sort,
    pub method: Method,
    pub lanes: i64,
    /// The rows of a task, where it does all of each.
    pub tasks: Blocking,
    pub shared: Option<Shared>,
}

#[derive(Clone, Copy)]
pub enum Method {
    Merge,
    Network(Network),
    Tournament { group: i64 },
}

/// One kernel of a sort whose rows threads share.
#[derive(Clone)]
pub struct Shared {
    pub piece: i64,
    pub phase: Phase,
    /// Arrays in the workspace with `length` elements for each row: the columns of the records.
    pub tables: Vec<Vec<Memory>>,
    pub length: i64,
    /// For each piece, whether a record fails to tell which element it stands for.
    pub flags: Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Reads a piece of the inputs, and orders it.
    Start,
    /// One round of merging, which the launch's scalars name.
    Merge,
    /// Takes a network's records into the order of memory.
    Transpose,
    /// Puts right the elements that share a key, such as 0 and -0, if there are any.
    Restore,
    /// Writes a piece of the outputs, or for a tournament plays all rounds of a row.
    Finish,
}

/// The keys of `sort` and the fields of its records, if it can have records.
fn records<'a>(
    graph: &Graph,
    sort: &'a scalarize::Sort,
    positions: bool,
) -> Option<(Keys<'a>, RecordFields)> {
    let keys = Keys::of(&sort.comparator, &graph.types(&sort.inputs))?;
    let length = (positions || keys.shared_keys().is_none()).then_some(sort.along.extent);
    let fields = RecordFields::new(&keys.keys, length);
    let is_in_range = sort.along.extent > 1 && sort.position_type() == I32;
    (is_in_range && keys.keys.len() <= MOST_KEYS).then_some((keys, fields))
}

impl SortNest {
    pub fn plan(
        scheduler: &mut Scheduler,
        sort: &scalarize::Sort,
        schedule: Sort,
    ) -> Result<Vec<Self>> {
        let Scheduler { graph, workspace, .. } = scheduler;
        let (length, lanes) = (sort.along.extent, most_steps(schedule.lanes)?);
        let is_power = |count: i64| count > 0 && count.count_ones() == 1;
        legal!(is_power(lanes), "a sort's lanes are a power of two");
        let is_tournament = matches!(schedule.by, Algorithm::Tournament { .. });
        let records = records(graph, sort, is_tournament);
        let is_merge = schedule.by == Algorithm::Merge;
        legal!(is_merge || records.is_some(), "only a merge can sort by this comparator");
        let chunked = |network: Network, chunk: i64| {
            legal!(is_power(chunk) && chunk >= 1 << STAGES, "a chunk is a power of two from 8 on");
            Ok(Method::Network(Network { chunk: chunk.min(network.height), ..network }))
        };
        let mut method = match schedule.by {
            Algorithm::Merge => Method::Merge,
            Algorithm::Network { chunk } => {
                legal!(
                    lanes * lanes <= ceil_power_of_two(length),
                    "the rows are too short for its lanes"
                );
                chunked(Network::new(sort, lanes, false), chunk)?
            }
            Algorithm::NetworkPerLane { chunk } => chunked(Network::new(sort, lanes, true), chunk)?,
            Algorithm::Insertion => {
                let (network, kept) =
                    (Network::new(sort, lanes, true), most_steps(sort.place.extent)?);
                legal!(network.run == network.height, "the rows are too short for its lanes");
                Method::Network(Network { kept: Some(kept as usize), ..network })
            }
            Algorithm::Tournament { group } => {
                let has_one_key = records.as_ref().is_some_and(|(keys, _)| keys.keys.len() == 1);
                legal!(has_one_key, "a tournament goes by one key");
                legal!(
                    is_power(group) && (2 * lanes..=length).contains(&group),
                    "{group} is no group"
                );
                Method::Tournament { group }
            }
        };
        let rows = if let Method::Network(network) = method { network.rows() } else { 1 };
        let tasks = Blocking(Vec::from_iter(schedule.task.map(|task| (sort.row, task))));
        let is_even =
            schedule.task.is_none_or(|task| task > 0 && tasks.cuts_at_multiples(sort.row, rows));
        legal!(is_even, "a task must have whole blocks of {rows} rows");
        let Some(piece) = schedule.piece else {
            return Ok(vec![Self { sort: sort.clone(), method, lanes, tasks, shared: None }]);
        };

        legal!(
            is_power(piece) && (lanes.max(2)..length).contains(&piece),
            "{piece} is no piece of a row"
        );
        let words = records.as_ref().map(|(_, fields)| vec![fields.integer(); fields.words()]);
        let (types, length, phases) = match &mut method {
            Method::Merge => {
                let compared =
                    sort.compared_inputs().into_iter().map(|it| graph.ty(sort.inputs[it]));
                let types = compared.chain([sort.position_type()]).collect();
                (vec![types], 2 * length + 1, vec![Phase::Start, Phase::Merge, Phase::Finish])
            }
            Method::Network(network) => {
                let is_large = piece >= lanes * lanes.max(1 << STAGES);
                legal!(
                    matches!(schedule.by, Algorithm::Network { .. }) && is_large,
                    "its pieces are too small"
                );
                network.piece = piece / lanes;
                network.chunk = network.chunk.min(network.piece);
                let loses = records
                    .and_then(|(keys, _)| keys.shared_keys())
                    .is_some_and(|it| !it.is_empty());
                let phases = [Phase::Start, Phase::Merge, Phase::Transpose].into_iter();
                let phases = phases.chain(loses.then_some(Phase::Restore)).chain([Phase::Finish]);
                // The spare records take the stores that are not wanted.
                (vec![words.unwrap_or_default(); 2], network.size() + lanes, phases.collect())
            }
            &mut Method::Tournament { group } => {
                legal!(piece >= group, "its pieces are too small");
                let entries = ceil_div(ceil_div(length, group), lanes) * lanes;
                (vec![words.unwrap_or_default()], entries, vec![Phase::Start, Phase::Finish])
            }
        };
        let mut column = |ty| workspace.reserve(length.saturating_mul(sort.row.extent), ty);
        let tables: Vec<Vec<_>> =
            types.into_iter().map(|it| it.into_iter().map(&mut column).collect()).collect();
        let flags =
            workspace.reserve(sort.row.extent * ceil_power_of_two(sort.along.extent) / piece, I8);
        let nest = |phase| {
            let shared = Some(Shared { piece, phase, tables: tables.clone(), length, flags });
            Self { sort: sort.clone(), method, lanes, tasks: tasks.clone(), shared }
        };
        Ok(phases.into_iter().map(nest).collect())
    }

    /// The tasks in each row, where threads share it.
    pub fn pieces(&self) -> i64 {
        let Some(Shared { piece, phase, .. }) = self.shared else { return 1 };
        match (self.method, phase) {
            (_, Phase::Restore) | (Method::Tournament { .. }, Phase::Finish) => 1,
            (_, Phase::Finish) => ceil_div(self.sort.place.extent, piece),
            (Method::Network(network), _) => network.pieces(),
            _ => ceil_div(self.sort.along.extent, piece),
        }
    }
}

pub fn candidates(scheduler: &mut Scheduler, sort: &scalarize::Sort) -> Vec<Sort> {
    let Scheduler { graph, machine, .. } = &*scheduler;
    let (rows, length) = (sort.row.extent, sort.along.extent);
    let mut ways =
        vec![(Algorithm::Merge, machine.common_lanes(graph, &graph.reachable(&sort.inputs)))];
    if let Some((keys, fields)) = records(graph, sort, false) {
        // A merge would leave NaNs, which such a comparator does not order, in other places.
        ways.retain(|_| keys.keys.iter().all(|key| !key.joins_zeros));
        let (width, run) = (machine.lanes(fields.integer()), ceil_power_of_two(length));
        let chunk = |lanes: i64| {
            let vector_bytes = lanes * (fields.words() * fields.integer().bytes()) as i64;
            1 << (machine.l1_bytes() / vector_bytes).max(1 << STAGES).ilog2()
        };
        let (across, own) = (width.min(1 << (run.ilog2() / 2)), width.min(ceil_power_of_two(rows)));
        ways.push((Algorithm::Network { chunk: chunk(across) }, across));
        if run <= chunk(own) {
            ways.push((Algorithm::NetworkPerLane { chunk: chunk(own) }, own));
            let is_few = sort.place.extent * fields.words() as i64 <= machine.registers / 4;
            ways.extend(is_few.then_some((Algorithm::Insertion, own)));
        }
        let lanes = machine.lanes(keys.keys[0].rank_type());
        let groups = (lanes.ilog2() + 1..=length.ilog2()).map(|bits| 1 << bits);
        let cycles =
            |&group: &i64| cost::tournament_cycles(sort, lanes, group, 1).iter().sum::<i64>();
        ways.extend(
            groups.min_by_key(cycles).map(|group| (Algorithm::Tournament { group }, lanes)),
        );
    }

    let mut found = Vec::new();
    for (by, lanes) in ways {
        let serial = Sort { by, lanes, task: None, piece: None };
        let Ok(plan) = SortNest::plan(scheduler, sort, serial) else { continue };
        let Scheduler { graph, machine, .. } = &*scheduler;
        let nanos = plan[0].launches(graph, machine)[0].cost.nanos;
        let (wanted, step) = (
            machine.tasks_for(nanos),
            if let Method::Network(it) = plan[0].method { it.rows() } else { 1 },
        );
        let tasks = Blocking::of([(sort.row, step)], wanted);
        found.push(Sort { task: tasks.cut(sort.row), ..serial });
        if machine.wants_more_tasks(nanos, tasks.count()) {
            let pieces = [4, 1].map(|each| ceil_div(each * machine.cores[1], rows));
            let least = match by {
                Algorithm::Network { chunk } => chunk * lanes / 2,
                Algorithm::Tournament { group } => group,
                _ => 2,
            };
            let piece = |pieces: i64| (ceil_power_of_two(length / pieces + 1) / 2).max(least);
            found.extend(pieces.map(|pieces| Sort { piece: Some(piece(pieces)), ..serial }));
        }
    }
    found.dedup();
    found
}
