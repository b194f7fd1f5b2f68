//! The files that users bring and take away.

mod cache;
mod frozen;
mod inputs;
mod inspect;
mod limits;
mod names;
mod portable;
mod saved;

use std::path::{Path, PathBuf};

use hloom::Module;

use crate::random::Dice;

/// What `hloom run` prints for a workspace's `add.mlir` and `in.npz`.
const SUM: &str = "result0: f32[2]\n[6.  9.5]\n";

/// A file of tests/files.
fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

/// A program whose result, 1, 2, 1, 2 and so on, is large enough to stay mapped in an artifact.
fn with_large_constant() -> Module {
    let (ty, bytes) = ("tensor<1100000xi8>", "0102".repeat(550_000));
    Module::new(format!(
        "func.func @main() -> {ty} {{
           %c = stablehlo.constant dense<\"0x{bytes}\"> : {ty}
           return %c : {ty}
         }}"
    ))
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
