//! MLIR text: the syntax of our dialects, and the verifier.
#![no_main]

use hloom_fuzz::{examine, is_bytecode, mutate_program, read_program};

libfuzzer_sys::fuzz_target!(|input: &[u8]| if !is_bytecode(input) {
    examine(input, || read_program(input));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_program(data, size, most, seed, 50)
});
