//! Portable artifacts, alone or inside what `jax.export` writes.
#![no_main]

use hloom_fuzz::{examine, is_bytecode, read_program};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // With another producer, the bytecode would go to MLIR's reader.
    if !is_bytecode(input) || input.get(5..).is_some_and(|rest| rest.starts_with(b"StableHLO_v")) {
        examine(input, || read_program(input));
    }
});
