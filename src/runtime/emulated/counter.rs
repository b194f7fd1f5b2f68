//! Counts what a launch asks of memory, in the terms of NVIDIA's manuals.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::services::Services;
use crate::runtime::Counts;

const SECTOR_BYTES: u64 = 32;

/// The sectors in a model of one multiprocessor's cache, which forgets them in the order that they came.
const CACHED_SECTORS: u64 = (256 << 10) / SECTOR_BYTES;

const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;

/// The widest access of a thread. A wider one is several.
const VECTOR_BYTES: u64 = 16;

/// One thread's part in an instruction.
#[derive(Clone, Copy)]
pub struct Access {
    pub address: u64,
    pub bytes: u64,
    /// Odd in a main loop.
    pub site: u64,
    pub is_store: bool,
    pub is_shared: bool,
}

impl Access {
    /// The numbers of the units of this size that it touches.
    fn units(&self, bytes: u64) -> Range<u64> {
        self.address / bytes..(self.address + self.bytes).div_ceil(bytes)
    }

    /// The part that one instruction of a GPU does.
    fn piece(self, nth: u64) -> Self {
        let skipped = nth * VECTOR_BYTES;
        Self {
            address: self.address + skipped,
            bytes: (self.bytes - skipped).min(VECTOR_BYTES),
            ..self
        }
    }
}

#[derive(Default)]
pub struct Counter {
    pub counts: Counts,
    /// For loads and for stores: which bytes of a sector were touched, and when it came into the cache.
    sectors: FxHashMap<(bool, u64), (u32, u64)>,
    misses: u64,
}

impl Counter {
    /// Takes what the lanes of a warp have done since its last barrier. The first time that each was at an
    /// instruction counts as one request of the warp, and so does each later time.
    pub fn take(&mut self, lanes: &mut [Services]) {
        self.counts.matrix_instructions += std::mem::take(&mut lanes[0].matrix_instructions);
        let (mut all, mut visits) = (Vec::new(), FxHashMap::default());
        for (lane, services) in lanes.iter_mut().enumerate() {
            visits.clear();
            for access in services.accesses.drain(..) {
                let visit = *visits.entry(access.site).and_modify(|it| *it += 1).or_insert(0_u32);
                let pieces = 0..access.bytes.div_ceil(VECTOR_BYTES);
                all.extend(pieces.map(|nth| ((visit, access.site, nth), lane, access.piece(nth))));
            }
        }
        all.sort_unstable_by_key(|&(request, lane, _)| (request, lane));
        for request in all.chunk_by(|a, b| a.0 == b.0) {
            let (accesses, first) =
                (request.iter().map(|&(_, lane, access)| (lane, access)), request[0].2);
            if first.is_shared {
                let conflicts = conflicts(accesses, first.bytes);
                self.counts.bank_conflicts += conflicts;
                self.counts.main_loop_conflicts += conflicts * (first.site % 2);
            } else {
                self.global(accesses.map(|it| it.1));
            }
        }
    }

    fn global(&mut self, request: impl Iterator<Item = Access> + Clone) {
        let sectors = request.clone().flat_map(|access| access.units(SECTOR_BYTES));
        self.counts.sectors += sectors.sorted_unstable().dedup().count() as u64;
        for access in request {
            let mask = ((1_u64 << access.bytes) - 1) << (access.address % SECTOR_BYTES);
            for (nth, sector) in access.units(SECTOR_BYTES).enumerate() {
                let (touched, arrival) = self.sectors.entry((access.is_store, sector)).or_default();
                if *touched == 0 || self.misses - *arrival >= CACHED_SECTORS {
                    self.misses += 1;
                    *arrival = self.misses;
                    self.counts.moved_bytes += SECTOR_BYTES;
                }
                let own = (mask >> (nth as u64 * SECTOR_BYTES)) as u32;
                self.counts.least_bytes += u64::from((own & !*touched).count_ones());
                *touched |= own;
            }
        }
    }
}

/// How often shared memory must go through its banks again for a request of so many `bytes` a lane.
/// It serves as many neighbouring lanes at once as could fill the banks.
fn conflicts(request: impl Iterator<Item = (usize, Access)>, bytes: u64) -> u64 {
    let together = BANKS / bytes.div_ceil(BANK_BYTES) as usize;
    let phases = request.chunk_by(|(lane, _)| lane / together);
    let repeats = phases.into_iter().map(|(_, phase)| {
        let mut words_in_bank = [0; BANKS];
        let words = phase.flat_map(|(_, access)| access.units(BANK_BYTES));
        words.sorted_unstable().dedup().for_each(|word| words_in_bank[word as usize % BANKS] += 1);
        words_in_bank.into_iter().fold(1, u64::max) - 1
    });
    repeats.sum()
}
