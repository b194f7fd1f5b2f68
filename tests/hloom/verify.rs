//! The verifier accepts every valid conformance program, and refuses every invalid one.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{SEPARATOR, conformance, files_in, hloom_opt, joined, text};

const FLAGS: [&str; 2] = ["--split-input-file", "--verify-stablehlo"];

/// The number of cases in `source`, which must all pass.
fn accepted(source: &str) -> usize {
    let output = hloom_opt(FLAGS, source.as_bytes());
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout).split(SEPARATOR).count()
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn valid_conformance_cases_pass() {
    let file = conformance("syntax/valid.mlir");
    assert_eq!(accepted(&fs::read_to_string(file).unwrap()), 162);
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn conformance_programs_pass() {
    for (suite, count) in
        [("dynamic", 266), ("math", 35), ("ops", 101), ("programs", 1539), ("quantized", 78)]
    {
        let folder = conformance(suite);
        let files = files_in(&folder);
        assert_eq!(files.len(), count, "{suite}");
        assert!(accepted(&joined(&files)) >= count, "{suite}");
    }
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn invalid_conformance_cases_are_refused_with_a_location() {
    let file = conformance("syntax/invalid.mlir");
    let source = fs::read_to_string(file).unwrap();
    let output = hloom_opt(FLAGS, source.as_bytes());
    assert_eq!(output.status.code(), Some(1));

    let errors = text(&output.stderr);
    let located = |report: &'_ str| {
        let (location, message) = report.split_once(": error: ")?;
        let line: usize = location.rsplit(':').nth(1)?.parse().ok()?;
        let case = source.lines().take(line).filter(|line| line.starts_with(SEPARATOR)).count();
        Some((case, message.to_owned()))
    };
    let refused: BTreeMap<_, _> = errors.lines().filter_map(located).collect();
    assert_eq!((refused.len(), source.split(SEPARATOR).count()), (452, 452));
    assert_eq!(refused.values().find(|message| message.contains("supported")), None);
}
