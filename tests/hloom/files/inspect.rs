//! `hloom inspect`, and the IR after each pass.

use std::fs;

use super::sample;
use crate::support::hloom_opt;
use crate::workspace::Workspace;

fn with_sample() -> Workspace {
    let workspace = Workspace::new();
    fs::copy(sample("saved.mlir"), workspace.path("saved.mlir")).unwrap();
    workspace
}

#[test]
fn a_program_and_its_artifact_are_described_alike() {
    let workspace = with_sample();
    let report = workspace.hloom(0, "inspect saved.mlir");
    for line in [
        "arguments:\n  arg0: f32[4]\n  arg1: i32[]\nhost inputs: none\n",
        "result0 overwrites arg0 if it is donated",
        "scale(f32[4]) -> (f32[4])  at saved.mlir:",
        "20 bytes of arguments",
        "  f32[256,4,512]\n",
    ] {
        assert!(report.contains(line), "{line} is not in {report}");
    }
    workspace.hloom(0, "compile saved.mlir -o saved.hloom");
    assert_eq!(workspace.hloom(0, "inspect saved.hloom"), report);
    let refusal = workspace.hloom(1, "inspect saved.hloom --target cuda:sm_90");
    assert!(refusal.contains("needs a program, not an artifact"), "{refusal}");
}

#[test]
fn the_graph_joins_arguments_kernels_and_results() {
    let workspace = with_sample();
    let expected = r#"digraph program {
  node [shape=box, fontname=monospace];
  n0 [label="arg0\nf32[2]", shape=ellipse];
  n1 [label="arg1\nf32[2]", shape=ellipse];
  n2 [label="add\nf32[2]", style=filled];
  n3 [label="results", shape=ellipse];
  n0 -> n2;
  n1 -> n2;
  n2 -> n3;
}
"#;
    assert_eq!(workspace.hloom(0, "inspect add.mlir --graph"), expected);
    let graph = workspace.hloom(0, "inspect saved.mlir --graph");
    assert!(graph.contains("label=\"body\"") && graph.contains("@scale"), "{graph}");
}

#[test]
fn each_dumped_stage_can_be_read_again() {
    let workspace = Workspace::new();
    workspace.hloom(0, "run add.mlir --inputs in.npz --dump ir");
    let stages = crate::support::files_in(&workspace.path("ir"));
    for stage in ["00-input.mlir", "-fuse.mlir", "-lower-to-runtime.mlir"] {
        let file = stages.iter().find(|file| file.to_str().unwrap().ends_with(stage)).unwrap();
        assert!(hloom_opt([], &fs::read(file).unwrap()).status.success(), "{stage}");
    }
}
