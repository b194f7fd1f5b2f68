//! Portable artifacts, which `scripts/compare_vhlo.py --samples` had jaxlib write.

use hloom::{Client, CompileOptions, ErrorKind, HostArray, Module};

use super::{mutate, sample};
use crate::random::Dice;
use crate::support::{hloom_opt, text};

const SAMPLES: [&str; 2] = ["sample-1.0.vhlo", "sample.export"];

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(sample(name)).unwrap()
}

fn refusal(source: &[u8]) -> hloom::Error {
    let module = Module::new(source);
    Client::cpu().unwrap().optimize(&module, &CompileOptions::default()).unwrap_err()
}

#[test]
fn old_and_new_artifacts_give_the_result_of_xla() {
    let x = HostArray::new([3, 4], &(0..12).map(|at| at as f32).collect::<Vec<_>>()).unwrap();
    for name in SAMPLES {
        let executable = Client::cpu().unwrap().compile(&Module::read(sample(name)).unwrap());
        let results = executable.unwrap().run(std::slice::from_ref(&x)).unwrap();
        assert_eq!(results, [HostArray::vector(&[-455f32, -263.0, -71.0])], "{name}");
    }
}

#[test]
fn an_op_keeps_its_line_of_python() {
    let flags = ["--mlir-print-debuginfo", "--mlir-print-local-scope"];
    let printed = text(&hloom_opt(flags, &bytes("sample.export")).stdout);
    let line = printed.lines().find(|line| line.contains("stablehlo.exponential")).unwrap();
    assert!(line.contains("loc(\"compare_vhlo.py\":"), "{line}");
}

/// The oldest sample as a release of the future might write it, with one op under another name.
fn from_the_future(op: &str, name: &str) -> Vec<u8> {
    let mut artifact = bytes(SAMPLES[0]);
    for (old, new) in [("_v1.0.0", "_v3.1.4"), (op, name)] {
        let start = artifact.windows(old.len()).position(|part| part == old.as_bytes()).unwrap();
        artifact[start..][..old.len()].copy_from_slice(new.as_bytes());
    }
    artifact
}

#[test]
fn a_newer_artifact_is_read_if_its_ops_are_known() {
    let printed = |artifact: &[u8]| text(&hloom_opt([], artifact).stdout);
    let newer = printed(&from_the_future("sort_v1", "sort_v1"));
    assert!(newer.contains("stablehlo.sort") && newer == printed(&bytes(SAMPLES[0])), "{newer}");
}

#[test]
fn a_newer_op_is_refused_by_name() {
    let known = hloom::STABLEHLO_VERSION.map(|number| number.to_string()).join(".");
    for name in ["sort_v9", "heap_v1"] {
        let error = refusal(&from_the_future("sort_v1", name));
        let expected = format!(
            "does not know the op `vhlo.{name}`; the artifact is of StableHLO 3.1.4, and hloom has {known}"
        );
        assert!(error.message().ends_with(&expected), "{error}");
        assert_eq!(error.kind(), ErrorKind::Unimplemented);
    }
}

#[test]
fn a_version_before_the_first_stable_one_is_refused_by_number() {
    let error = refusal(b"ML\xefR\x0dStableHLO_v0.20.0\0");
    assert_eq!(error.kind(), ErrorKind::Unimplemented);
    assert!(error.message().contains("0.20.0, but hloom reads 1.0 and later"), "{error}");
}

#[test]
fn a_cut_artifact_is_said_to_be_damaged() {
    let whole = bytes(SAMPLES[0]);
    for end in (20..whole.len()).step_by(61) {
        assert_eq!(refusal(&whole[..end]).kind(), ErrorKind::DataLoss, "at {end}");
    }
}

/// `HLOOM_MUTANTS` sets how many.
#[test]
fn mutants_are_read_or_refused_and_never_break_the_compiler() {
    let count = std::env::var("HLOOM_MUTANTS").map_or(400, |count| count.parse().unwrap());
    let (client, originals) = (Client::cpu().unwrap(), SAMPLES.map(bytes));
    let (mut dice, mut refused) = (Dice::new(7), 0);
    for number in 0..count {
        let mutant = mutate(&originals[number % originals.len()], &mut dice);
        let options = CompileOptions::default().optimize(false);
        if let Err(error) = client.optimize(&Module::new(mutant), &options) {
            assert_ne!(error.kind(), ErrorKind::Internal, "mutant {number}: {error}");
            refused += 1;
        }
    }
    assert!(refused > count / 3 && refused < count, "{refused} of {count} were refused");
}
