//! The memory that ops of the host program touch.

use std::ops::Range;

use itertools::iproduct;

use crate::ir::buffers::{Buffers, Launch, unviewed};
use crate::ir::{Op, Opcode, Value};
use crate::passes::analysis::storage::{accesses, bytes};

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
        let stretch = |buffer| {
            let (base, start) = unviewed(buffer);
            (base, start..start + bytes(buffer))
        };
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

    /// Whether the order of the two matters.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let meet = |some: &[Stretch], others: &[Stretch]| {
            iproduct!(some, others)
                .any(|(a, b)| a.0 == b.0 && a.1.start < b.1.end && b.1.start < a.1.end)
        };
        self.is_unknown
            || other.is_unknown
            || self.has_scratch && other.has_scratch
            || meet(&self.writes, &other.writes)
            || meet(&self.writes, &other.reads)
            || meet(&self.reads, &other.writes)
    }
}
