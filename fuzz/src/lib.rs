//! What the fuzz targets share.

mod findings;
mod mutate;

pub use findings::{accepted, examine};
use hloom::Module;
pub use mutate::{mutate_program, tokens};

/// A program that hloom reads must print as text that it reads again, and that then prints the same.
pub fn read_program(source: &[u8]) {
    let Some(printed) = accepted(hloom::reprint(&Module::new(source))) else { return };
    match hloom::reprint(&Module::new(&printed)) {
        Ok(again) => assert!(again == printed, "it prints as\n{printed}\nand then as\n{again}"),
        Err(error) => panic!("{}, in what it prints as:\n{printed}", error.message()),
    }
}

/// Whether hloom would give `source` to MLIR's reader of bytecode, or to its own.
pub fn is_bytecode(source: &[u8]) -> bool {
    source.starts_with(b"ML\xefR")
}
