//! StableHLO's public suites, if `HLOOM_CONFORMANCE` names their folder.
//!
//! Every case runs, and the failures must be exactly those that `docs/conformance.md` explains.

use crate::support::{Checked, conformance};

const FAILING_PROGRAMS: &[&str] =
    &["sort_float32_5.mlir", "triangular_solve_float32_2_8_8_float32_2_10_8.mlir"];

fn assert_outcome(suite: &str, cases: usize, known_failures: &[&str]) {
    let Some(folder) = conformance(suite) else { return };
    for level in ["-O0", "-O1"] {
        let Checked { passed, failures } = Checked::run(&folder, level);
        let files: Vec<_> = failures.iter().filter_map(|line| line.split(':').next()).collect();
        assert_eq!(files, known_failures, "at {level}:\n{}", failures.join("\n"));
        assert_eq!(passed + failures.len(), cases, "at {level}");
        let is_mismatch = |line: &String| line.ends_with("elements fail)");
        assert!(failures.iter().all(is_mismatch), "each must run:\n{}", failures.join("\n"));
    }
}

#[test]
fn programs() {
    assert_outcome("programs", 1539, FAILING_PROGRAMS);
}

#[test]
fn ops() {
    assert_outcome("ops", 510, &[]);
}

#[test]
fn math() {
    assert_outcome("math", 35, &[]);
}

#[test]
fn quantized() {
    assert_outcome("quantized", 155, &[]);
}
