//! The memory that ops of the host program touch.

use std::ops::Range;

use itertools::iproduct;

use super::storage::{accesses, bytes};
use crate::ir::buffers::{Buffers, Launch, unviewed};
use crate::ir::{Op, Opcode, Value};

/// Bytes of a buffer that is no view. Two such buffers share no memory that is written.
type Stretch = (Value, Range<usize>);

#[derive(Default)]
pub struct Footprint {
    reads: Vec<Stretch>,
    writes: Vec<Stretch>,
    has_scratch: bool,
    /// Whether it may touch anything, as a loop or a custom call may.
    is_unknown: bool,
}

impl Footprint {
    pub fn of(op: Op) -> Self {
        let (Buffers { ins, outs }, has_scratch) = match Launch::of(op) {
            Some(launch) => (launch.buffers, launch.scratch_bytes > 0),
            None if op.is(Opcode::Copy) => (accesses(op), false),
            None => return Self { is_unknown: true, ..Self::default() },
        };
        let [reads, writes] = [ins, outs].map(|buffers| buffers.into_iter().map(stretch).collect());
        Self { reads, writes, has_scratch, is_unknown: false }
    }

    pub fn add(&mut self, other: Self) {
        self.reads.extend(other.reads);
        self.writes.extend(other.writes);
        self.has_scratch |= other.has_scratch;
        self.is_unknown |= other.is_unknown;
    }

    pub fn may_write(&self, buffer: Value) -> bool {
        self.is_unknown || meet(&self.writes, &[stretch(buffer)])
    }

    /// Whether the order of the two matters.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.is_unknown
            || other.is_unknown
            || self.has_scratch && other.has_scratch
            || meet(&self.writes, &other.writes)
            || meet(&self.writes, &other.reads)
            || meet(&self.reads, &other.writes)
    }
}

fn stretch(buffer: Value) -> Stretch {
    let (base, start) = unviewed(buffer);
    (base, start..start + bytes(buffer))
}

fn meet(some: &[Stretch], others: &[Stretch]) -> bool {
    iproduct!(some, others).any(|(a, b)| a.0 == b.0 && a.1.start < b.1.end && b.1.start < a.1.end)
}
