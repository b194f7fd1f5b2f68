//! `.npy`, `.npz` and `.safetensors` files.
#![no_main]

use std::io::Write;

use hloom::{ElementType, arrays};
use hloom_fuzz::{accepted, examine};

libfuzzer_sys::fuzz_target!(|input: &[u8]| examine(input, || read(input)));

fn read(input: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    for stored in accepted(arrays::read(file.path())).into_iter().flatten() {
        assert!(stored.to_string().ends_with(']'));
        let element = stored.element().unwrap_or(ElementType::BF16);
        if let Some(array) = accepted(stored.into_array(element)) {
            assert_eq!(array.as_bytes().len(), array.shape().bytes());
            assert!(!array.to_string().is_empty());
        }
    }
}
