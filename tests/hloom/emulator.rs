//! The programs that pass on the CPU pass on the emulated GPU.
//!
//! Emulation is slow, so the warp widths and levels of optimisation each take a sample.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::{Checked, conformance, files_in};

fn assert_all_pass(folder: &Path, flags: &[&str], paths: &[impl AsRef<str>]) {
    let paths = paths.iter().map(|path| format!("./{}", path.as_ref())).collect_vec();
    let arguments = flags.iter().copied().chain(paths.iter().map(String::as_str));
    let Checked { passed, failures } = Checked::with(folder, &arguments.collect_vec());
    assert!(failures.is_empty(), "with {flags:?}:\n{}", failures.join("\n"));
    assert!(passed >= paths.len());
}

fn own_programs() -> PathBuf {
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs").into()
}

#[test]
fn own_programs_pass() {
    let paths = ["memory", "ops", "replicas", "numerics", "long_loops.mlir"];
    assert_all_pass(&own_programs(), &["--device=gpu-emu"], &paths);
}

#[test]
fn own_programs_pass_with_wide_warps() {
    let paths = ["memory/small_loops.mlir", "ops/reductions.mlir"];
    assert_all_pass(&own_programs(), &["--device=gpu-emu:64"], &paths);
}

#[test]
fn own_programs_pass_unoptimised() {
    let paths = ["memory/branches.mlir", "ops/indexing.mlir"];
    assert_all_pass(&own_programs(), &["--device=gpu-emu", "-O0"], &paths);
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn a_sample_of_the_conformance_files_passes() {
    let suites = [("programs", "gpu-emu"), ("ops", "gpu-emu:64"), ("quantized", "gpu-emu")];
    for (suite, device) in suites {
        let folder = conformance(suite);
        let name = |file: PathBuf| file.file_name().unwrap().display().to_string();
        let sample = files_in(&folder).into_iter().map(name).sorted().step_by(40).collect_vec();
        assert_all_pass(&folder, &["--device", device], &sample);
    }
}
