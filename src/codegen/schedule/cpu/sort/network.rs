//! The shape of a bitonic sorting network over a block of records.
//!
//! The block is a stack of vectors, and its order runs down the first lane, then down the second:
//!
//! ```text
//! vector 0:   0  4  8 12
//! vector 1:   1  5  9 13
//! vector 2:   2  6 10 14
//! vector 3:   3  7 11 15
//! ```
//!
//! So nearly all comparisons are between whole vectors, and take no shuffle. Phase `p` merges
//! sorted runs into runs of `2^p`: it compares each element with its mirror image in the run, and
//! then with those a quarter, an eighth… of the run away. Only the last phases, whose runs span
//! several lanes, begin with comparisons across lanes, and short rows never get that far.

use crate::codegen::graph::index::{ceil_div, ceil_power_of_two};
use crate::codegen::graph::scalarize::Sort;

/// The stages of one pass, whose eight vectors stay in registers.
pub const STAGES: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Network {
    pub lanes: usize,
    /// The number of vectors.
    pub height: i64,
    /// The length of a row with its padding: a power of two.
    pub run: i64,
    /// The vectors from here on hold only padding, until lanes are merged.
    pub used: i64,
    /// So many vectors go through several passes while they are in the first-level cache.
    pub chunk: i64,
    /// The vectors of one task, which are all unless threads share a row.
    pub piece: i64,
    /// For rows that fill a lane each, the length of their start, if only that is found.
    pub kept: Option<usize>,
}

/// A launch of a network whose row threads share, after each has sorted its own piece.
#[derive(Clone, Copy, Debug)]
pub enum Round {
    /// The stages of a phase that compare across lanes.
    Lanes { phase: i64 },
    /// The stages `first..end` of a phase that compare whole vectors.
    Vectors { phase: i64, first: i64, end: i64 },
}

impl Network {
    /// The network for rows of at least two elements: each in a lane of its own, or all across
    /// so many `lanes`.
    pub fn new(sort: &Sort, lanes: i64, has_own_lane: bool) -> Self {
        let (length, run) = (sort.along.extent, ceil_power_of_two(sort.along.extent));
        let (height, used) = match has_own_lane {
            true => (run.max(lanes), if run < lanes { lanes } else { length }),
            false => (run / lanes, ceil_div(length, lanes)),
        };
        Self { lanes: lanes as usize, height, run, used, chunk: height, piece: height, kept: None }
    }

    /// The number of records in a block.
    pub fn size(self) -> i64 {
        self.height * self.lanes as i64
    }

    /// The number of rows in a block.
    pub fn rows(self) -> i64 {
        self.size() / self.run
    }

    pub fn pieces(self) -> i64 {
        self.height / self.piece
    }

    /// The phases that stay within lanes.
    pub fn vertical_phases(self) -> u32 {
        self.run.min(self.height).ilog2()
    }

    pub fn stages(self) -> u32 {
        self.vertical_phases().min(STAGES)
    }

    /// The phases that a task does by itself.
    pub fn own_phases(self) -> u32 {
        if self.pieces() > 1 { self.piece.ilog2() } else { self.run.ilog2() }
    }

    /// What is left of the phases after those, in order.
    pub fn rounds(self) -> Vec<Round> {
        let [vertical, own] = [self.vertical_phases(), self.own_phases()].map(i64::from);
        let mut rounds = Vec::new();
        for phase in own + 1..=i64::from(self.run.ilog2()) {
            let (end, step) = (phase.min(vertical), i64::from(STAGES));
            rounds.extend((phase > vertical).then_some(Round::Lanes { phase }));
            // A pass that reaches beyond a piece has to wait for all tasks of the one before.
            let wide = ceil_div(end - own, step);
            let passes = (0..wide).map(|pass| (pass * step, (pass + 1) * step));
            let passes = passes.chain([(wide * step, end)]).filter(|&(first, _)| first < end);
            rounds.extend(passes.map(|(first, last)| Round::Vectors {
                phase,
                first,
                end: last.min(end),
            }));
        }
        rounds
    }
}
