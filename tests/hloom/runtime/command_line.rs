//! `hloom run`, `bench` and `compile`, as a user types them.

use std::fs;

use hloom::{ElementType, HostArray, arrays, bf16};

use super::{ADD, foreign};
use crate::workspace::Workspace;

#[test]
fn run_prints_the_results() {
    let workspace = Workspace::new();
    for line in
        ["run add.mlir --inputs in.npz", "run - --inputs a.npy b.npy -O0 --threads 1 --device cpu"]
    {
        assert_eq!(workspace.hloom(0, line), "result0: f32[2]\n[6.  9.5]\n");
    }
}

#[test]
fn run_saves_the_results_even_of_a_type_that_numpy_lacks() {
    let workspace = Workspace::new();
    let halves = |values: [f32; 2]| HostArray::vector(&values.map(bf16::from_f32));
    workspace.write("half.mlir", ADD.replace("f32", "bf16"));
    workspace.save("half.npz", &[("arr_0", &halves([1.0, 2.0])), ("arr_1", &halves([0.5, 4.0]))]);
    for (output, name) in [("out.npz", Some("result0")), ("out.npy", None)] {
        assert_eq!(
            workspace.hloom(0, &format!("run half.mlir --inputs half.npz --output {output}")),
            ""
        );
        let stored = arrays::read(workspace.path(output)).unwrap().remove(0);
        assert_eq!(stored.name(), name);
        assert_eq!(stored.into_array(ElementType::BF16).unwrap(), halves([1.5, 6.0]));
    }
}

#[test]
fn run_loads_handlers() {
    let workspace = Workspace::new();
    foreign::build(&workspace.path(""), "cc", "legacy.c", &[]);
    workspace
        .write("call.mlir", foreign::program("succeed", "api_version = 2 : i32", "tensor<2xf32>"));
    assert!(
        workspace
            .hloom(0, "run call.mlir --inputs in.npz --load handlers.so")
            .ends_with("[4.  4.5]\n")
    );
    assert!(
        workspace
            .hloom(1, "run call.mlir --inputs in.npz")
            .contains("`succeed` on the platform cpu")
    );
}

#[test]
fn bad_input_gets_one_message_and_leaves_the_output_as_it_was() {
    let workspace = Workspace::new();
    let good = HostArray::vector(&[1f32, 2.0]);
    workspace.write("out.npz", "old");
    workspace.write("syntax.mlir", ADD.replace("%a, %b :", "%a %b :"));
    workspace.write("type.mlir", ADD.replace("stablehlo.add", "stablehlo.and"));
    workspace.save("shape.npz", &[("arg0", &good), ("arg1", &HostArray::vector(&[1f32]))]);
    workspace.save("type.npz", &[("arg0", &HostArray::vector(&[1f64, 2.0])), ("arg1", &good)]);
    workspace.save("names.npz", &[("x", &good), ("y", &good)]);
    workspace.save("surplus.npz", &[("arg2", &good)]);
    for (arguments, message) in [
        ("syntax.mlir --inputs in.npz", "syntax.mlir:2:"),
        ("type.mlir --inputs in.npz", "type.mlir:2:"),
        ("absent.mlir", "absent.mlir: No such file"),
        ("add.mlir --inputs absent.npz", "absent.npz: No such file"),
        ("add.mlir --inputs add.mlir", "add.mlir: this is not an .npy, .npz or .safetensors file"),
        ("add.mlir --inputs a.npy", "arg1 is missing: expected f32[2]"),
        ("add.mlir --inputs names.npz", "nothing in names.npz is used: it has x, y"),
        ("add.mlir --inputs shape.npz", "arg1: expected f32[2], but shape.npz has f32[1]"),
        ("add.mlir --inputs type.npz", "arg0: expected f32[2], but type.npz has f64[2]; --convert"),
        ("add.mlir --inputs in.npz surplus.npz", "surplus.npz has arg2, but the program takes 2"),
        ("add.mlir --inputs in.npz type.npz", "arg0 is in both in.npz and type.npz"),
        ("add.mlir --inputs in.npz a.npy", "no argument left for f32[2] in a.npy"),
        ("add.mlir --inputs in.npz --load a.npy", "cannot load the handlers"),
    ] {
        let error = workspace.hloom(1, &format!("run {arguments} --output out.npz"));
        assert!(
            error.starts_with("error: ") && error.contains(message) && error.lines().count() == 1,
            "{error}"
        );
    }
    assert_eq!(fs::read(workspace.path("out.npz")).unwrap(), b"old");
    assert!(
        workspace
            .hloom(1, "run add.mlir --inputs in.npz --output no/out.npz")
            .contains("no/out.npz")
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    let workspace = Workspace::new();
    assert!(workspace.hloom(2, "run").contains("<PROGRAM>"));
    assert!(workspace.hloom(2, "run add.mlir --device abacus").contains("the platforms are: cpu"));
    assert!(workspace.hloom(2, "run add.mlir --threads 0").contains("--threads"));
}

#[test]
fn the_flag_for_jobs_is_not_taken_for_a_complex_number() {
    let workspace = Workspace::new();
    workspace.write("empty.mlir", "func.func @main() { return }");
    assert_eq!(workspace.hloom(0, "check -j 2 empty.mlir"), "1 passed, 0 failed\n");
}

#[test]
fn bench_reports_its_figures_on_seeded_inputs_that_it_donates() {
    let workspace = Workspace::new();
    workspace.write(
        "donating.mlir",
        ADD.replacen("f32>,", "f32> {tf.aliasing_output = 0 : i32, loom.must_alias},", 1),
    );
    let report: serde_json::Value =
        serde_json::from_str(&workspace.hloom(0, "bench donating.mlir --json --profile")).unwrap();
    assert!(
        ["compile_ms", "run_ms"].iter().all(|key| report[key].as_f64().unwrap() > 0.0),
        "{report}"
    );
    assert!(report["temp_bytes"].is_u64());
    assert!(
        workspace
            .hloom(0, "bench add.mlir --inputs in.npz --profile --trace trace.json")
            .contains("add.mlir:2:")
    );
    assert!(fs::read_to_string(workspace.path("trace.json")).unwrap().contains(r#""ph":"X""#));
}

#[test]
fn compile_lists_the_generated_code() {
    let workspace = Workspace::new();
    assert!(workspace.hloom(0, "compile add.mlir --emit llvm").contains("fadd"));
    workspace.hloom(0, "compile add.mlir --emit asm -o add.s");
    assert!(fs::read_to_string(workspace.path("add.s")).unwrap().contains("hloom_entry:"));
    assert!(workspace.hloom(1, "compile add.mlir --emit asm --target abacus").contains("`abacus`"));
}

#[test]
fn unknown_dimensions_are_taken_from_the_inputs() {
    let workspace = Workspace::new();
    workspace.write("any.mlir", ADD.replace("2x", "?x"));
    assert_eq!(
        workspace.hloom(0, "run any.mlir -i in.npz"),
        workspace.hloom(0, "run add.mlir -i in.npz")
    );
    assert!(workspace.hloom(0, "bench any.mlir -i in.npz --json").contains("run_ms"));
    assert!(workspace.hloom(1, "bench any.mlir").contains("give them with --inputs"));
}
