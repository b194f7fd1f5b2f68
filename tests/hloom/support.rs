//! What the tests of several areas share.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use hloom::Client;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// The line between two cases in one file.
pub const SEPARATOR: &str = "// -----";

/// What `hloom-opt` does with `source` as its input.
pub fn hloom_opt<'a>(flags: impl IntoIterator<Item = &'a str>, source: &[u8]) -> Output {
    let mut child = Command::new(env!("CARGO_BIN_EXE_hloom-opt"))
        .args(["--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false"])
        .args(flags)
        // What passes decide must not depend on the machine that runs the tests.
        .env("HLOOM_CPU", "x86-64-v3")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It reads everything before it prints; if it quits over a flag instead, its output says so.
    child.stdin.take().unwrap().write_all(source).ok();
    child.wait_with_output().unwrap()
}

/// Compiles a file under `tests` into the shared library `library`.
pub fn shared_library(library: &Path, compiler: &str, source: &str, flags: &[&str]) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(source);
    let mut command = Command::new(compiler);
    command.args(["-shared", "-fPIC", "-w"]).args(flags).arg(source).arg("-o").arg(library);
    assert!(command.status().unwrap().success());
}

/// Runs so many seeded cases, unless `HLOOM_RANDOM_CASES` and `HLOOM_RANDOM_SEED` choose others.
pub fn random_runner(cases: u64) -> TestRunner {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    TestRunner::new(Config {
        cases: setting("HLOOM_RANDOM_CASES", cases) as u32,
        rng_seed: RngSeed::Fixed(setting("HLOOM_RANDOM_SEED", 0)),
        max_shrink_iters: 100,
        failure_persistence: None,
        ..Config::default()
    })
}

/// A client of the emulated GPU for each width of a warp.
pub fn emulators() -> [Client; 2] {
    ["gpu-emu", "gpu-emu:64"].map(|device| Client::new(device.parse().unwrap()).unwrap())
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A file or folder of StableHLO's conformance suites. A test that needs one is ignored, and has
/// `conformance` in its name, by which `make test` runs it if `HLOOM_CONFORMANCE` is set.
pub fn conformance(path: &str) -> PathBuf {
    let root = std::env::var_os("HLOOM_CONFORMANCE").expect("HLOOM_CONFORMANCE names no folder");
    PathBuf::from(root).join(path)
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "mlir")).collect()
}

/// The cases of all these files, as one source.
pub fn joined(files: &[PathBuf]) -> String {
    let sources: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    sources.join(&format!("\n{SEPARATOR}\n"))
}

/// What `hloom check` says of a folder.
pub struct Checked {
    pub passed: usize,
    /// The line that it prints for each failing case.
    pub failures: Vec<String>,
}

impl Checked {
    pub fn run(folder: &Path, level: &str) -> Self {
        Self::with(folder, &[level, "."])
    }

    /// The paths among the arguments must start with a dot.
    pub fn with(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hloom"));
        let output = command.current_dir(folder).arg("check").args(arguments).output().unwrap();
        let printed = text(&output.stdout);
        let failures = printed.lines().filter_map(|line| line.strip_prefix("./"));
        let failures: Vec<String> = failures.map(String::from).collect();
        let ending = format!(" passed, {} failed", failures.len());
        let passed =
            printed.lines().last().and_then(|line| line.strip_suffix(&ending)?.parse().ok());
        let Some(passed) = passed else {
            panic!("{}: {printed}{}", output.status, text(&output.stderr))
        };
        Self { passed, failures }
    }
}
