//! HLO text.
#![no_main]

use hloom_fuzz::{examine, mutate_program, read_program};

libfuzzer_sys::fuzz_target!(|input: &[u8]| if input.starts_with(b"HloModule ") {
    examine(input, || read_program(input));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_program(data, size, most, seed, 50)
});
