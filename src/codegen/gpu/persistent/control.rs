//! The loops and branches of a program, and how it pauses.
//!
//! A program that pauses has a *phase*: zero while it runs, minus the number of the loop that has
//! paused while it leaves, and that number while the next launch finds its way back in. Steps are
//! done only in phase zero.

use itertools::{Itertools, izip};

use super::steps::Steps;
use super::{MOST_LOOPS, MOST_TRIPS};
use crate::codegen::element::stored_type;
use crate::codegen::emit::{Lanes, Pointer};
use crate::codegen::gpu::private_memory;
use crate::codegen::schedule::target::InstructionSet;
use crate::ir::{Attr, Block, Op, Opcode, Value};
use crate::types::ElementType::{I8, I32};
use crate::types::{Result, invalid};

pub struct Control<'s, 'e> {
    steps: &'s Steps<'e>,
    /// In the order of the text, so that those within an op have consecutive numbers, from one on.
    loops: Vec<Op>,
    pause: Option<Pause<'e>>,
}

/// Where each thread has its phase, and the trips that are left to this launch.
#[derive(Clone, Copy)]
struct Pause<'e> {
    phase: Pointer<'e>,
    trips: Pointer<'e>,
}

impl<'e> Control<'_, 'e> {
    pub fn emit(steps: &Steps<'e>, program: Op, instructions: InstructionSet) -> Result<()> {
        let (emitter, body) = (steps.emitter, program.region(0));
        let loops = program.nested().into_iter().filter(|op| op.is(Opcode::Loop)).collect_vec();
        let most_trips = program.attribute(MOST_TRIPS).and_then(Attr::as_i64);
        let Some((most_trips, saved)) = most_trips.zip(body.arguments().pop()) else {
            return Control { steps, loops, pause: None }.block(body);
        };
        if loops.len() > MOST_LOOPS {
            return Err(invalid!("a kernel that pauses can have at most {MOST_LOOPS} loops"));
        }
        let word = || Pointer::new(emitter, private_memory(emitter.cursor(), 4, instructions));
        let (phase, trips, saved) = (word(), word(), steps.address(saved)?);
        phase.store(saved.load(I8, 1).cast(I32));
        trips.store(emitter.int(I32, most_trips));
        // What is outside all loops keeps the state, and so happens in every launch.
        let control = Control { steps, loops, pause: Some(Pause { phase, trips }) };
        body.ops().into_iter().try_for_each(|op| control.op(op))?;
        saved.store((-phase.load(I32, 1)).cast(I8));
        Ok(())
    }

    fn block(&self, block: Block) -> Result<()> {
        let ops = block.ops();
        let has_loops = |op: Op| self.loops.iter().any(|it| it.ancestors().contains(&op));
        ops.chunk_by(|&a, &b| !has_loops(a) && !has_loops(b)).try_for_each(|ops| {
            let emit = || ops.iter().try_for_each(|&op| self.op(op));
            match self.pause {
                Some(Pause { phase, .. }) => {
                    let phase = phase.load(I32, 1);
                    when(phase.eq(0) | self.seeks(phase, ops), emit)
                }
                None => emit(),
            }
        })
    }

    /// Whether `phase` is the number of a loop among `ops` or within them.
    fn seeks(&self, phase: Lanes<'e>, ops: &[Op]) -> Lanes<'e> {
        let is_within = |repeat: &Op| repeat.ancestors().any(|outer| ops.contains(&outer));
        let within = self.loops.iter().positions(is_within).collect_vec();
        let first = within.first().map_or(0, |&position| position as i64 + 1);
        (phase - first).unsigned().lt(within.len() as i64)
    }

    fn op(&self, op: Op) -> Result<()> {
        let outcome = match op.opcode() {
            Opcode::Kernel => self.steps.fusion(op),
            Opcode::Copy => self.steps.copy(op.operand(0), op.operand(1)),
            Opcode::Loop if op.operand_count() == 0 => self.repeat(op),
            Opcode::Switch => self.choose(op),
            Opcode::Alloc | Opcode::View | Opcode::Yield => Ok(()),
            _ => Err(invalid!("this `{}` cannot be part of a kernel", op.name())),
        };
        outcome.map_err(|error| op.blame(error))
    }

    /// A scalar that steers all threads. They have all read it before any goes on.
    fn steering(&self, address: Pointer<'e>, like: Value) -> Lanes<'e> {
        let value = address.load(stored_type(like.shape().element()), 1);
        self.steps.barrier();
        value
    }

    fn repeat(&self, op: Op) -> Result<()> {
        let predicate = op.region(0).yielded()[0];
        let number = self.loops.iter().position(|&it| it == op).map_or(0, |at| at as i64 + 1);
        let (address, mut tested, mut done) = (self.steps.address(predicate)?, Ok(()), Ok(()));
        if let Some(Pause { phase, .. }) = self.pause {
            let now = phase.load(I32, 1);
            phase.store(now.unless(now.eq(number), 0));
        }
        let goes_on = |_| {
            self.pause.inspect(|pause| pause.count_trip(number));
            tested = self.block(op.region(0));
            let holds = self.steering(address, predicate).ne(0);
            let phase = self.pause.map(|pause| pause.phase.load(I32, 1));
            phase.map_or(holds, |phase| phase.eq(0) & holds | phase.gt(0))
        };
        Lanes::repeat([self.steps.emitter.int(I32, 0)], goes_on, |unused| {
            done = self.block(op.region(1));
            unused
        });
        tested.and(done)
    }

    fn choose(&self, op: Op) -> Result<()> {
        let index = self.steering(self.steps.address(op.operand(0))?, op.operand(0));
        let taken = index.unsigned().min(op.region_count() as i64 - 1);
        let phase = self.pause.map(|pause| pause.phase.load(I32, 1));
        izip!(0_i64.., op.regions()).try_for_each(|(number, branch)| {
            let is_taken = phase.map_or(taken.eq(number), |phase| {
                phase.eq(0) & taken.eq(number) | self.seeks(phase, &branch.ops())
            });
            when(is_taken, || self.block(branch))
        })
    }
}

impl Pause<'_> {
    /// Counts a trip of the loop `number`, or pauses before it if none is left.
    fn count_trip(self, number: i64) {
        let (phase, trips) = (self.phase.load(I32, 1), self.trips.load(I32, 1));
        self.phase.store(phase.unless(phase.eq(0) & trips.le(0), -number));
        self.trips.store(trips.unless(phase.eq(0), trips - 1));
    }
}

fn when(condition: Lanes, body: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    condition.when(|| outcome = body());
    outcome
}
