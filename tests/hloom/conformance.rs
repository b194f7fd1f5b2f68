//! StableHLO's public suites, in the folder that `HLOOM_CONFORMANCE` names.
//!
//! Every case runs, and the failures must be exactly those that `docs/conformance.md` explains.

use hloom::{Client, ElementType, HostArray, Module, Result, Shape};

use crate::support::{Checked, conformance, files_in};

const FAILING_PROGRAMS: &[&str] = &[
    "sin_complex64_20_20.mlir",
    "sinh_float32_20_20_chlo.mlir",
    "sort_float32_5.mlir",
    "triangular_solve_float32_2_8_8_float32_2_10_8.mlir",
];

fn assert_outcome(suite: &str, cases: usize, known_failures: &[&str]) {
    let folder = conformance(suite);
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
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn programs() {
    assert_outcome("programs", 1539, FAILING_PROGRAMS);
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn ops() {
    assert_outcome("ops", 510, &[]);
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn math() {
    assert_outcome("math", 35, &[]);
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn quantized() {
    assert_outcome("quantized", 155, &[]);
}

/// These have no expected values. Their dimension variables come first, as scalars of `i64`.
#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn dynamic() {
    const SIZE: i64 = 6;
    let folder = conformance("dynamic");
    let argument = |shape: &Shape| {
        if *shape == Shape::scalar(ElementType::I64) {
            return Ok(HostArray::scalar(SIZE));
        }
        let dims = shape.dims().iter().map(|&dim| if dim == Shape::UNKNOWN { SIZE } else { dim });
        HostArray::zeros(Shape::new(shape.element(), Vec::from_iter(dims)))
    };
    let (client, files) = (Client::cpu().unwrap(), files_in(&folder));
    let run = |file| {
        let executable = client.compile(&Module::read(file)?)?;
        let shapes = executable.signature().argument_leaves().into_iter().flatten();
        executable.run(&shapes.map(argument).collect::<Result<Vec<_>>>()?)
    };
    let failures: Vec<_> =
        files.iter().filter_map(|file| Some(run(file).err()?.to_string())).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(files.len(), 266);
}
