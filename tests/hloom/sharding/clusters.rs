//! Real processes on the loopback, under both MPIs.

use std::fs;
use std::process::Command;

use super::{CENTRE, ROWS, hloom};
use crate::support::text;

const LAUNCHERS: [&str; 2] = [
    "mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -genv UCX_TLS self,sm",
    "mpiexec.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader \
     --mca oob_tcp_if_include lo",
];

const ENDLESS: &str = r#"sdy.mesh @mesh = <["x"=2]>
func.func @main(%x: tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<4xi32> {
  %0 = stablehlo.while(%own = %x) : tensor<4xi32> cond {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %sum = stablehlo.reduce(%own init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
    %again = stablehlo.compare GT, %sum, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %next = stablehlo.abs %own : tensor<4xi32>
    stablehlo.return %next : tensor<4xi32>
  }
  return %0 : tensor<4xi32>
}"#;

/// Starts a process for each shell command, in which `$run` stands for `hloom run`. Gives whether
/// all have ended well, and what they have printed.
fn launch(launcher: &str, commands: &[&str]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    let other = CENTRE.replace("subtract", "add");
    for (name, program) in [("centre", CENTRE), ("other", &other), ("endless", ENDLESS)] {
        fs::write(folder.path().join(name), program).unwrap();
    }
    let ranks = commands.iter().flat_map(|command| [":", "-n", "1", "sh", "-c", command]).skip(1);
    let mut limited = Command::new("timeout");
    limited.arg("100").args(launcher.split_whitespace()).args(ranks).current_dir(&folder);
    let run = concat!(env!("CARGO_BIN_EXE_hloom"), " run --no-cache --threads 1");
    let output = limited.env("run", run).env("rows", ROWS).output().unwrap();
    assert_ne!(output.status.code(), Some(124), "{launcher} hangs");
    let errors = if output.status.success() { String::new() } else { text(&output.stderr) };
    (output.status.success(), text(&output.stdout) + &errors)
}

const RUN: &str = r#"exec $run centre --inputs "$rows""#;

#[test]
fn processes_give_the_result_of_one() {
    let expected = hloom("run", CENTRE, &["--inputs", ROWS]);
    for launcher in LAUNCHERS {
        assert_eq!(launch(launcher, &[RUN; 4]), expected, "{launcher}");
        assert_eq!(launch(launcher, &[RUN, &format!("sleep 2; {RUN}")]), expected, "{launcher}");
    }
}

#[test]
fn faults_end_all_processes_and_are_named() {
    let without_mpi = format!("export HLOOM_MPI_LIBRARY=/nonexistent; {RUN}");
    let endless = "$run endless --inputs [1,1,1,1]";
    let cases: [(&[&str], _); 5] = [
        (&[RUN, &RUN.replace("centre", "other")], "run different programs"),
        (&[RUN, "exec $run centre --inputs 1"], "expected f32[6,2]"),
        (&[RUN; 3], "3 processes cannot share the program's 4 devices"),
        (&[&without_mpi, &without_mpi], "no MPI library"),
        (&[endless, &format!("timeout -s KILL 4 {endless}")], "Killed"),
    ];
    for launcher in LAUNCHERS {
        for (commands, cause) in cases {
            let (is_well, printed) = launch(launcher, commands);
            assert!(!is_well && printed.contains(cause), "{launcher} {commands:?}: {printed}");
        }
    }
}
