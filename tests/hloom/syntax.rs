//! Programs print as text that parses back to the same program.

use std::fs;
use std::path::Path;

use crate::support::{SEPARATOR, conformance, files_in, hloom_opt, joined, text};

/// What `hloom-opt` prints for the cases in `source`.
fn print(source: &str, flags: &[&str]) -> String {
    let output = hloom_opt(flags.iter().copied().chain(["--split-input-file"]), source.as_bytes());
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

/// Checks that neither syntax loses anything of any case, and gives the number of cases.
fn round_trip(source: &str) -> usize {
    let generic = |source: &str| print(source, &["--mlir-print-op-generic"]);
    let expected = generic(source);
    for printed in [&print(source, &[]), &expected] {
        let again = generic(printed);
        let difference = expected.lines().zip(again.lines()).find(|(was, is)| was != is);
        assert_eq!(difference, None);
        assert_eq!(again.len(), expected.len());
    }
    expected.split(SEPARATOR).count()
}

#[test]
fn every_form_round_trips() {
    let files = files_in(Path::new("tests/passes/syntax"));
    assert_eq!(round_trip(&joined(&files)), files.len());
}

#[test]
fn bytecode_round_trips() {
    for file in files_in(Path::new("tests/passes/syntax")) {
        let source = fs::read_to_string(file).unwrap();
        let bytecode = hloom_opt(["--emit-bytecode"], source.as_bytes()).stdout;
        assert_eq!(text(&hloom_opt([], &bytecode).stdout), print(&source, &[]));
    }
}

#[test]
fn valid_conformance_cases_round_trip() {
    let Some(file) = conformance("syntax/valid.mlir") else { return };
    assert_eq!(round_trip(&fs::read_to_string(file).unwrap()), 162);
}

#[test]
fn conformance_programs_round_trip() {
    for (suite, count) in
        [("dynamic", 266), ("math", 35), ("ops", 101), ("programs", 1539), ("quantized", 78)]
    {
        let Some(folder) = conformance(suite) else { return };
        let files = files_in(&folder);
        assert_eq!(files.len(), count, "{suite}");
        assert!(round_trip(&joined(&files)) >= count, "{suite}");
    }
}
