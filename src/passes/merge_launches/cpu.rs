//! On a CPU, a merged launch calls each member for its share of the tasks.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Member;
use crate::codegen::cpu::{INLINE, side_by_side};
use crate::codegen::schedule::{Cost, Machine};
use crate::ir::buffers::Launch;
use crate::ir::{Cursor, Entry, Op};

/// The most launches that one kernel calls.
const MOST_MEMBERS: usize = 64;

pub struct Merger {
    machine: Machine,
    cursor: Cursor,
    inlined: FxHashSet<String>,
    /// The name of the kernel for each list of members.
    known: FxHashMap<Vec<String>, String>,
}

impl Merger {
    pub fn new(module: Op, entry: Entry, machine: Machine) -> Self {
        let inlined =
            module.region(0).ops().into_iter().filter(|op| op.attribute(INLINE).is_some());
        let inlined = inlined.filter_map(|op| Some(op.attribute("sym_name")?.as_str()?.to_owned()));
        Self {
            machine,
            cursor: Cursor::before(entry.function),
            inlined: inlined.collect(),
            known: FxHashMap::default(),
        }
    }
}

impl super::Merger for Merger {
    type Facts = ();

    /// A member has no scratch memory, in which it would not find what it had left there.
    fn facts(&self, _: Op, launch: &Launch) -> Option<()> {
        let is_short =
            launch.nanos as f64 <= self.machine.cores[1] as f64 * self.machine.barrier_nanos;
        let is_plain = launch.scratch_bytes == 0 && launch.scalars.is_empty();
        (is_short && is_plain && !self.inlined.contains(&launch.kernel)).then_some(())
    }

    fn fits(&self, members: &[Member<()>], _: &Member<()>) -> bool {
        members.len() < MOST_MEMBERS
    }

    fn merge(&mut self, members: &[Member<()>], whole: Launch) -> Option<Launch> {
        let estimate = |it: &Launch| {
            self.machine.estimate(Cost {
                nanos: it.nanos as f64,
                tasks: it.tasks,
                ..Cost::default()
            })
        };
        if !estimate(&whole).is_better_than(members.iter().map(|it| estimate(&it.launch)).sum()) {
            return None;
        }
        let (mut next_in, mut next_out) = (0.., whole.buffers.ins.len()..);
        let callee = |Member { launch, .. }: &Member<()>| {
            let ins = next_in.by_ref().take(launch.buffers.ins.len());
            let buffers = ins.chain(next_out.by_ref().take(launch.buffers.outs.len())).collect();
            side_by_side::Member { kernel: launch.kernel.clone(), tasks: launch.tasks, buffers }
        };
        let (callees, name) =
            (members.iter().map(callee).collect_vec(), format!("merged_{}", self.known.len()));
        let kernel = self
            .known
            .entry(callees.iter().map(|it| it.kernel.clone()).collect())
            .or_insert_with(|| {
                side_by_side::define(
                    self.cursor.located(members[0].op.location()),
                    &name,
                    &callees,
                );
                name
            });
        Some(Launch { kernel: kernel.clone(), ..whole })
    }
}
