//! The files that users bring and take away.

mod inputs;
mod inspect;
mod limits;
mod portable;
mod saved;

use std::path::{Path, PathBuf};

use crate::random::Dice;

/// A file of tests/files.
fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

/// A copy of `original` in which a byte or two may have changed.
fn mutate(original: &[u8], dice: &mut Dice) -> Vec<u8> {
    let mut mutant = original.to_vec();
    for _ in 0..dice.between(1, 2) {
        let byte = &mut mutant[dice.below(original.len())];
        *byte = match dice.below(3) {
            0 => dice.below(256) as u8,
            1 => *byte ^ 1 << dice.below(8),
            // In bytecode, the next or the previous entry of a table.
            _ => byte.wrapping_add(dice.pick(&[2, 254])),
        };
    }
    mutant
}
