//! The CUDA and ROCm platforms on `tests/drivers/mock.c`. It runs no kernel, so these tests show how
//! the drivers are called and what their failures become, and nothing of a kernel's results.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hloom::arrays;
use tempfile::TempDir;

use super::*;
use crate::gpu_products::{Product, scheduled};
use crate::support::{shared_library, text};
use crate::workspace::{Workspace, finish};

/// Three kernels, which the barriers keep apart.
const CHAIN: &str = "func.func @main() -> tensor<4096xf32> {
  %0 = stablehlo.iota dim = 0 : tensor<4096xf32>
  %1 = stablehlo.optimization_barrier %0 : tensor<4096xf32>
  %2 = stablehlo.sine %1 : tensor<4096xf32>
  %3 = stablehlo.optimization_barrier %2 : tensor<4096xf32>
  %4 = stablehlo.negate %3 : tensor<4096xf32>
  return %4 : tensor<4096xf32>
}";

pub struct Mock {
    platform: Platform,
    directory: TempDir,
}

impl Mock {
    pub fn new(platform: Platform, flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (name, api) = match platform {
            Platform::Cuda => ("libcuda.so.1", "-DCUDA"),
            _ => ("libamdhip64.so", "-DHIP"),
        };
        let flags = [flags, &[api]].concat();
        shared_library(&directory.path().join(name), "cc", "drivers/mock.c", &flags);
        Self { platform, directory }
    }

    fn both() -> [Self; 2] {
        [Platform::Cuda, Platform::Rocm].map(|platform| Self::new(platform, &[]))
    }

    /// A file in the folder in which commands run, and in which they find libraries.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Runs a command on `program`, checks its exit status, and gives all that it prints.
    #[track_caller]
    pub fn hloom(&self, fault: &str, status: i32, line: &str, program: impl AsRef<[u8]>) -> String {
        fs::write(self.path("program.mlir"), program).unwrap();
        self.command(fault, status, &format!("{line} program.mlir"))
    }

    /// The same for a command that takes no program. The folder's `bin` stands for a Python's.
    #[track_caller]
    pub fn command(&self, fault: &str, status: i32, line: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hloom"));
        command.current_dir(&self.directory).env("LD_LIBRARY_PATH", self.directory.path());
        command.args(line.split(' ')).args(["--device", &self.platform.to_string()]);
        command.env("MOCK_FAULT", fault).env("HLOOM_CACHE_DIR", self.path("cache"));
        let output =
            command.env("PATH", self.path("bin")).env_remove("PYTHONPATH").output().unwrap();
        let printed = text(&output.stdout) + &text(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{printed}");
        assert_eq!(count(&printed, "leaks"), 0, "{printed}");
        printed
    }

    #[track_caller]
    fn assert_refuses(&self, fault: &str, fragments: &[&str]) {
        let printed = self.hloom(fault, 1, "run", CHAIN);
        assert!(fragments.iter().all(|fragment| printed.contains(fragment)), "{printed}");
    }
}

/// One of the counts that the mock prints when it is unloaded for the last time.
pub fn count(printed: &str, what: &str) -> u64 {
    let number = |line: &str| line.strip_prefix(what)?.trim().parse().ok();
    printed.lines().rev().find_map(number).unwrap()
}

#[test]
fn without_a_driver_or_a_device_a_client_is_refused() {
    for (platform, vendor) in [(Platform::Cuda, ["NVIDIA", "CUDA"]), (Platform::Rocm, ["ROCm"; 2])]
    {
        if let Err(error) = Client::new(ClientOptions::default().platform(platform)) {
            assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
            assert!(vendor.iter().any(|name| error.message().contains(name)), "{error}");
        }
        let missing = format!("there is no {} device", vendor[1]);
        Mock::new(platform, &[]).assert_refuses("no-device", &[&missing, "no device is detected"]);
    }
    Mock::new(Platform::Cuda, &[]).assert_refuses("stub", &["no NVIDIA driver", "error 34"]);
}

#[test]
fn neither_a_toolkits_stub_nor_a_status_of_a_later_driver_misleads() {
    let mock = Mock::new(Platform::Cuda, &[]);
    shared_library(&mock.path("libcuda.so"), "cc", "drivers/mock.c", &["-DIS_STUB=1"]);
    assert!(mock.command("", 0, "devices").contains("Mock GPU, cuda:sm_8"));
    mock.assert_refuses("new-status", &["cuInit", "error 36"]);
}

#[test]
fn a_launch_asks_for_the_shared_memory_that_a_kernel_cannot_declare() {
    let mock = Mock::new(Platform::Cuda, &[]);
    let product = Product::dot([1, 64, 64, 512], [2, 1], ["f32"; 2], "");
    let program = |stages| {
        scheduled(
            &product.alone(),
            &format!("Product(matrix_unit:true,tile:(64,64,32),stages:{stages})"),
        )
    };
    arrays::write_npz(mock.path("in.npz"), ["arg0", "arg1"].iter().zip(&product.factors()))
        .unwrap();
    let printed = mock.hloom("", 0, "run --inputs in.npz --output out.npz", program(5).as_bytes());
    assert_eq!(count(&printed, "shared"), 80 << 10);
    // It is legal for the target, but too much for this card.
    let artifact = program(7).compile_for("cuda:sm_80", &Default::default()).unwrap();
    let printed =
        mock.hloom("", 1, "run --inputs in.npz --output out.npz", artifact.to_bytes().unwrap());
    assert!(printed.contains("114688 bytes of shared memory"), "{printed}");
}

#[test]
fn a_driver_that_is_too_old_says_so() {
    let [cuda, rocm] = Mock::both();
    cuda.assert_refuses("old-driver", &["too old", "CUDA 10.2", "needs 11.4"]);
    cuda.assert_refuses("bad-image", &["CUDA 12.0", "too old for", "PTX", "Unsupported .version"]);
    rocm.assert_refuses("bad-image", &["cannot load the kernels on rocm:gfx942", "error 209"]);
    Mock::new(Platform::Rocm, &["-DWITHOUT_GRAPHS"])
        .assert_refuses("", &["too old", "hipGraphInstantiateWithFlags"]);
}

#[test]
fn a_fault_in_a_kernel_is_the_executions_error() {
    Mock::both().iter().for_each(|mock| mock.assert_refuses("kernel", &["error 700"]));
}

#[test]
fn after_memory_has_run_out_the_client_goes_on_and_its_cache_makes_room() {
    let case = |elements: usize| {
        let ty = format!("tensor<{elements}xf32>");
        format!(
            "func.func @main() -> {ty} {{
              %0 = stablehlo.iota dim = 0 : {ty}
              return %0 : {ty}
            }}"
        )
    };
    // The mock has 4 MiB, so the last two do not fit together.
    let cases = [2_000_000, 600_000, 800_000].map(case).join("\n// -----\n");
    for mock in Mock::both() {
        let printed = mock.hloom("", 1, "check --jobs 1", &cases);
        assert!(printed.contains("Mock GPU: out of memory"), "{printed}");
        assert!(printed.contains("2 passed, 1 failed"), "{printed}");
    }
}

#[test]
fn data_goes_to_the_device_through_a_handler_on_its_stream_and_back() {
    let program = r#"func.func @main(%x: tensor<1000xi32>) -> tensor<1000xi32> {
      %y = stablehlo.custom_call @copy_on_stream(%x) {backend_config = "4000"} : (tensor<1000xi32>) -> tensor<1000xi32>
      return %y : tensor<1000xi32>
    }"#;
    let array = hloom::HostArray::vector(&Vec::from_iter(0..1000));
    for (mock, library) in Mock::both().iter().zip(["libcuda.so.1", "libamdhip64.so"]) {
        let path = |name| mock.path(name);
        arrays::write_npy(path("in.npy"), &array).unwrap();
        mock.hloom(
            "",
            0,
            &format!("run --inputs in.npy --output out.npy --load {library}"),
            program,
        );
        assert_eq!(fs::read(path("out.npy")).unwrap(), fs::read(path("in.npy")).unwrap());
    }
}

#[test]
fn an_artifact_for_another_card_is_refused() {
    let cases = [["cuda:sm_90", "cuda:sm_87"], ["rocm:gfx90a", "rocm:gfx942"]];
    for (mock, [target, card]) in Mock::both().iter().zip(cases) {
        let artifact = Module::new(CHAIN).compile_for(target, &Default::default()).unwrap();
        let printed = mock.hloom("", 1, "run", artifact.to_bytes().unwrap());
        assert!(printed.contains(&format!("for {target}, but the GPU is {card}")), "{printed}");
    }
}

#[test]
fn a_runtime_that_cannot_be_loaded_gives_the_loaders_reason() {
    let workspace = Workspace::new();
    for version in ["", ".5", ".6", ".7"] {
        workspace.write(&format!("libamdhip64.so{version}"), "damaged");
    }
    let mut command = workspace.command("run add.mlir --inputs in.npz --device rocm");
    command.env("LD_LIBRARY_PATH", workspace.path("")).env("ROCM_PATH", workspace.path(""));
    let error = finish(1, &mut command);
    assert!(error.contains("cannot be loaded: ") && error.contains("too short"), "{error}");
}

#[test]
fn launches_that_repeat_become_one_graph_and_a_profile_has_the_devices_times() {
    for mock in Mock::both() {
        let printed = mock.hloom("", 0, "bench", CHAIN);
        assert_eq!([count(&printed, "launches"), count(&printed, "graphs")], [3, 1], "{printed}");
        assert!(count(&printed, "replays") >= 5, "{printed}");
        let printed = mock.hloom("", 0, "bench --profile", CHAIN);
        assert_eq!(printed.matches("    0.2500 ").count(), 3, "{printed}");
    }
}
