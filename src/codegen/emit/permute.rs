//! Moves lanes within and between vectors.

use itertools::{Itertools, izip};

use super::{Emitter, Lanes};
use crate::ir::{Attr, Value};
use crate::types::ElementType::{F32, F64};

/// The part of a register within which every CPU shuffles cheaply.
pub const GROUP_BYTES: usize = 16;

/// LLVM tries to join each chain of shuffles, in time that is exponential in its length.
const JOINED_ROUNDS: u32 = 2;

impl Emitter {
    /// LLVM's shuffle of two vectors of one type, which knows nothing of padding.
    pub(super) fn shuffle(&self, vectors: [Value; 2], picks: impl Iterator<Item = usize>) -> Value {
        let mask = picks.map(|pick| pick as i32).collect_vec();
        let ty = vectors[0].ty().scalar().vector_of(mask.len());
        let attributes = [("mask", Attr::i32s(self.context(), &mask))];
        self.cursor().value("llvm.shufflevector", &vectors, ty, &attributes)
    }
}

impl<'e> Lanes<'e> {
    /// The lanes at `picks`.
    pub fn pick(self, picks: impl IntoIterator<Item = usize>) -> Self {
        let picks = picks.into_iter().collect_vec();
        if picks.iter().copied().eq(0..self.lanes) { self } else { self.shuffle(self, &picks) }
    }

    /// The lanes of `self`, then those of `other`.
    pub fn concat(self, other: Self) -> Self {
        self.shuffle(other, &(0..self.lanes + other.lanes).collect_vec())
    }

    /// The vector in pieces that leave out whole registers of padding: 48 lanes as 32 and 16. The
    /// padding of its last register stays, since to put that back would take an instruction.
    pub fn pieces(self) -> Vec<Self> {
        let register = (self.emitter.features.vector_bytes / self.ty.bytes()).max(1);
        let (lanes, half) =
            (self.lanes.next_multiple_of(register), self.lanes.next_power_of_two() / 2);
        if half < register || lanes - half > half / 2 {
            return vec![self];
        }
        let whole = Self { lanes, ..self };
        vec![whole.pick(0..half), whole.pick(half..lanes)]
    }

    /// The first lane of each vector, then the second of each, and so on.
    pub fn interleave(vectors: &[Self]) -> Self {
        let (count, lanes) = (vectors.len(), vectors[0].lanes);
        let all = vectors.iter().copied().tree_reduce(Self::concat).expect("there is a vector");
        all.pick((0..count * lanes).map(|at| at % count * lanes + at / count))
    }

    /// The columns of the matrix whose rows are `rows`.
    pub fn transpose(rows: &[Self]) -> Vec<Self> {
        let (height, width) = (rows.len(), rows[0].lanes);
        let side = height.max(width).next_power_of_two();
        let padded = |row: usize| rows[row % height].pick((0..side).map(|lane| lane % width));
        let mut square = (0..side).map(padded).collect_vec();
        match side * rows[0].ty.bytes() {
            ..=GROUP_BYTES => Self::zip_halves(&mut square),
            _ => Self::swap_blocks(&mut square, 1),
        }
        square[..width].iter().map(|column| column.pick(0..height)).collect()
    }

    /// Transposes a square by perfect shuffles, which interleave its upper rows with its lower ones.
    fn zip_halves(rows: &mut Vec<Self>) {
        let half = rows.len() / 2;
        for _ in 0..rows.len().ilog2() {
            let pairs = izip!(&rows[..half], &rows[half..]);
            let zipped = pairs.flat_map(|(&upper, &lower)| {
                let picks = |first| (first..first + half).flat_map(|at| [at, 2 * half + at]);
                [0, half].map(|first| upper.shuffle(lower, &picks(first).collect_vec()))
            });
            *rows = zipped.collect();
        }
    }

    /// Lane `member` of each of `groups`, which have two lanes or four. No shuffle crosses the edge
    /// of a group, and the other members share most of them.
    pub fn column(groups: &[Self], member: usize) -> Self {
        let (side, count) = (groups[0].lanes, groups.len().next_power_of_two());
        let joined = |first: usize| {
            let parts = (first..count).step_by(side).map(|at| groups[at.min(groups.len() - 1)]);
            parts.tree_reduce(Self::concat).expect("there are as many groups as members")
        };
        // The low or the high half of each group of `a` and `b`, taking `run` lanes of each in turn.
        let zip = |a: Self, b: Self, run: usize, half: usize| {
            let source = |at: usize| {
                let (group, turn) = (at / side * side, at % side / run);
                turn % 2 * count + group + half * side / 2 + turn / 2 * run + at % run
            };
            a.shuffle(b, &(0..count).map(source).collect_vec())
        };
        let pair = |first| zip(joined(first), joined(first + 1), 1, 2 * member / side);
        let column = if side == 2 { pair(0) } else { zip(pair(0), pair(2), 2, member % 2) };
        column.pick(0..groups.len())
    }

    /// The rounds of a transposition that involve only `rows`, which are `spacing` rows apart.
    ///
    /// Each round swaps the two off-diagonal blocks in every square of twice their side.
    pub fn swap_blocks(rows: &mut [Self], spacing: usize) {
        let side = rows[0].lanes;
        for round in 0..rows.len().ilog2() {
            if round > 0 && round % JOINED_ROUNDS == 0 {
                rows.iter_mut().for_each(|row| *row = row.fenced());
            }
            let distance = 1 << round;
            let block = distance * spacing;
            let upper = (0..side).map(|at| if at & block == 0 { at } else { side + at - block });
            let lower = upper.clone().map(|at| at + block).collect_vec();
            let upper = upper.collect_vec();
            for top in (0..rows.len()).filter(|row| row & distance == 0) {
                let (a, b) = (rows[top], rows[top + distance]);
                (rows[top], rows[top + distance]) = (a.shuffle(b, &upper), a.shuffle(b, &lower));
            }
        }
    }

    /// The same lanes, of which LLVM does not know where they come from.
    fn fenced(self) -> Self {
        let float = match self.ty.bits() {
            _ if self.emitter.features().gpu => return self,
            32 => F32,
            64 => F64,
            _ => return self,
        };
        let floats = self.bitcast(float);
        let (value, cursor) = (floats.value, self.emitter.cursor());
        let fence = cursor.intrinsic("llvm.arithmetic.fence", &[value], &[value.ty()]);
        floats.with_value(fence.result(0)).bitcast(self.ty)
    }
}
