//! Sharded programs through the library and the command line.

mod clusters;
mod division;

use std::process::Command;

use hloom::{Client, ClientOptions, CompileOptions, ErrorKind, ExecuteOptions, HostArray, Module};

use crate::support::text;

/// `x - x.sum(0)`, on rows that do not divide evenly.
const CENTRE: &str = r#"sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<6x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
    -> (tensor<6x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<6x2xf32>, tensor<f32>) -> tensor<2xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [1] : (tensor<2xf32>) -> tensor<6x2xf32>
  %2 = stablehlo.subtract %x, %1 : tensor<6x2xf32>
  return %2 : tensor<6x2xf32>
}"#;

const ROWS: &str = "[[0, 1], [2, 3], [4, 5], [6, 7], [8, 9], [10, 11]]";

fn rows(offsets: [f32; 2]) -> HostArray {
    HostArray::new([6, 2], &Vec::from_iter((0..12).map(|at| at as f32 + offsets[at % 2]))).unwrap()
}

fn client(device: &str, devices: usize) -> Client {
    Client::new(device.parse::<ClientOptions>().unwrap().devices(devices)).unwrap()
}

/// Whether `hloom` succeeds on `program`, and what it prints.
fn hloom(command: &str, program: &str, flags: &[&str]) -> (bool, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, program).unwrap();
    let mut hloom = Command::new(env!("CARGO_BIN_EXE_hloom"));
    let output = hloom
        .env("HLOOM_CACHE_LIMIT", "0")
        .arg(command)
        .arg(file.path())
        .args(flags)
        .output()
        .unwrap();
    (output.status.success(), text(&output.stdout) + &text(&output.stderr))
}

#[test]
fn results_stay_on_their_devices_for_the_next_call() {
    // The emulated GPUs talk through a stand-in for NCCL.
    for client in [client("cpu", 4), client("gpu-emu", 4)] {
        let executable = client.compile(&Module::new(CENTRE)).unwrap();
        assert_eq!(executable.argument_shardings().unwrap()[0].parts(), [4, 1]);
        let mut arrays = vec![executable.shard(0, &rows([0.0; 2])).unwrap()];
        for expected in [[-30.0, -36.0], [120.0, 144.0]] {
            arrays = executable.execute_sharded(arrays, &ExecuteOptions::default()).unwrap();
            assert!(arrays[0].shards().iter().map(|it| it.device()).eq(client.devices()));
            assert_eq!(arrays[0].shards()[0].shape().dims(), [2, 2]);
            assert_eq!(arrays[0].to_host().unwrap(), rows(expected));
        }
    }
}

#[test]
fn an_artifact_keeps_its_shardings() {
    let artifact =
        Module::new(CENTRE).compile_for("cpu", &CompileOptions::default().devices(4)).unwrap();
    let artifact = hloom::Artifact::from_bytes(&artifact.to_bytes().unwrap()).unwrap();
    assert_eq!(artifact.devices(), 4);
    // SAFETY: it has just been compiled.
    let executable = unsafe { client("cpu", 4).load(artifact) }.unwrap();
    assert_eq!(executable.run(&[rows([0.0; 2])]).unwrap(), [rows([-30.0, -36.0])]);
}

#[test]
fn the_command_takes_and_gives_whole_arrays() {
    let whole = hloom("run", CENTRE, &["--inputs", ROWS]);
    assert!(whole.0 && whole.1.contains("-25"), "{}", whole.1);
    assert_eq!(hloom("run", CENTRE, &["--devices", "4", "--inputs", ROWS]), whole);
    assert!(hloom("bench", CENTRE, &["--devices", "4"]).0);
    let (_, report) = hloom("inspect", CENTRE, &[]);
    assert!(
        report.lines().any(|it| it.contains("all-reduce(f32[2]): 8 bytes") && it.ends_with(":5:8")),
        "{report}"
    );
}

#[test]
fn hlo_text_is_partitioned() {
    let program = "HloModule m, num_partitions=2
        ENTRY main {
          x = f32[4] parameter(0), sharding={devices=[2]<=[2]}
          ROOT y = f32[4] reverse(x), dimensions={0}, sharding={devices=[2]1,0}
        }";
    let executable = client("cpu", 2).compile(&Module::new(program)).unwrap();
    assert_eq!(executable.grid(), (1, 2));
    let [up, down] =
        [[1f32, 2.0, 3.0, 4.0], [4.0, 3.0, 2.0, 1.0]].map(|it| HostArray::new([4], &it).unwrap());
    assert_eq!(executable.run(&[up]).unwrap(), [down]);
}

#[test]
fn what_does_not_fit_is_named() {
    for (sharding, cause) in [
        (r#"<@mesh, [{"y"}, {}]>"#, "no axis"),
        (r#"<@other, [{"x"}, {}]>"#, "no mesh"),
        (r#"<@mesh, [{"x"}]>"#, "does not fit tensor<6x2xf32>"),
        (r#"<@mesh, [{"x"}, {"x"}]>"#, "twice"),
        (r#"<@mesh, [{"x":(1)3}, {}]>"#, "part"),
    ] {
        let (is_run, error) = hloom(
            "run",
            &CENTRE.replacen(r#"<@mesh, [{"x"}, {}]>"#, sharding, 1),
            &["--devices", "4"],
        );
        assert!(!is_run && error.contains(cause), "{sharding}: {error}");
    }
    let (is_run, error) = hloom("run", CENTRE, &["--devices", "2", "--inputs", ROWS]);
    assert!(!is_run && error.contains("sharded over 4 devices, but is given 2"), "{error}");

    let executable =
        client("cpu", 2).compile_with(&Module::new(CENTRE), &CompileOptions::default().devices(4));
    let error = executable.unwrap().shard(0, &rows([0.0; 2])).unwrap_err();
    assert!(error.message().contains("over 4 devices, but the client has 2"), "{error}");
}

#[test]
fn a_cluster_needs_a_launcher() {
    let error = Client::new(ClientOptions::default().cluster(None)).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unavailable && error.message().contains("mpiexec"),
        "{error}"
    );
}
