//! Saved executables, as far as `hloom inspect` goes. Loading one would run the mutated code.
#![no_main]

use hloom::Artifact;
use hloom_fuzz::{accepted, examine, mutate_program};

libfuzzer_sys::fuzz_target!(|input: &[u8]| examine(input, || match input {
    [b'{', ..] => read(&around_manifest(input)),
    _ => read(input),
}));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_program(data, size, most, seed, 50)
});

fn read(file: &[u8]) {
    let Some(artifact) = accepted(Artifact::from_bytes(file)) else { return };
    let again = Artifact::from_bytes(&artifact.to_bytes().unwrap()).unwrap();
    assert_eq!(again.to_string(), artifact.to_string());
}

/// A file with the right sizes and checksum, which no mutation would hit on.
fn around_manifest(manifest: &[u8]) -> Vec<u8> {
    let sizes = [manifest.len() as u64, 0, 0, 0].map(u64::to_le_bytes);
    let mut file =
        [&b"\x89hloom\r\n\x01\0\0\0"[..], &[0; 12], sizes.as_flattened(), manifest].concat();
    file.resize(file.len().next_multiple_of(64), 0);
    let checksum = crc32fast::hash(&file[16..]);
    file[12..16].copy_from_slice(&checksum.to_le_bytes());
    file
}
