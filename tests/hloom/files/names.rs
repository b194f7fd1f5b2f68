//! Arguments by their names.

use hloom::HostArray;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::workspace::Workspace;

/// `x * first + second`, as JAX prints it with its locations.
const MODEL: &str = r#"#first = loc("params['h'][0]['w']")
func.func @main(%first: tensor<f32> loc(#first), %second: tensor<f32> loc("params['h.1.w']"), %x: tensor<f32> loc("x")) -> tensor<f32> {
  %0 = stablehlo.multiply %x, %first : tensor<f32>
  %1 = stablehlo.add %0, %second : tensor<f32>
  return %1 : tensor<f32>
}"#;

const RESULT: &str = "result0: f32[]\n23.\n";

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    let save = |file: &str, arrays: &[(&str, f32)]| {
        let views = arrays.iter().map(|(name, it)| {
            (name, TensorView::new(Dtype::F32, vec![], bytemuck::bytes_of(it)).unwrap())
        });
        workspace.write(file, safetensors::serialize(views, None).unwrap());
    };
    workspace.write("model.mlir", MODEL);
    workspace.write("twice.mlir", MODEL.replace("params['h.1.w']", "momentum['h.0.w']"));
    save("model.safetensors", &[("h.1.w", 3.0), ("h.0.w", 2.0), ("head.w", 9.0)]);
    save("rooted.safetensors", &[("bert.h.0.w", 2.0), ("bert.h.1.w", 3.0)]);
    save("first.safetensors", &[("h.0.w", 2.0)]);
    save("second.safetensors", &[("h.1.w", 3.0)]);
    save("typo.safetensors", &[("h.0.w", 2.0), ("h.1.weight", 3.0), ("w", 4.0)]);
    let index = r#"{"metadata": {}, "weight_map": {"h.0.w": "first.safetensors", "h.1.w": "second.safetensors"}}"#;
    workspace.write("model.safetensors.index.json", format!("\u{feff}{index}\r\n"));
    workspace.write("stale.json", index.replace("second", "first"));
    let [two, three, ten] = [2f32, 3.0, 10.0].map(HostArray::scalar);
    workspace.save("all.npz", &[("x", &ten), ("h/0/w", &two), ("params['h.1.w']", &three)]);
    workspace
}

#[test]
fn arrays_find_their_parameters() {
    let workspace = workspace();
    for inputs in [
        "model.safetensors 10",
        "10 rooted.safetensors",
        "model.safetensors.index.json x=10",
        "all.npz",
        "2 3 10",
        "x=10 h.1.w=3 2",
        "typo.safetensors arg1=3 10",
        "params=model.safetensors x=all.npz:x",
    ] {
        assert_eq!(
            workspace.hloom(0, &format!("run model.mlir --inputs {inputs}")),
            RESULT,
            "{inputs}"
        );
    }
}

#[test]
fn names_are_frozen_and_an_artifact_keeps_the_others() {
    let workspace = workspace();
    for frozen in ["params", "h.*.w", "h.0,1"] {
        workspace.hloom(
            0,
            &format!(
                "compile model.mlir --inputs model.safetensors --freeze {frozen} -o model.hloom"
            ),
        );
        assert!(
            workspace
                .hloom(0, "inspect model.hloom")
                .contains("arguments:\n  arg0: f32[]  x\nhost")
        );
        assert_eq!(workspace.hloom(0, "run model.hloom --inputs x=10"), RESULT);
    }
}

#[test]
fn a_name_that_is_missing_or_ambiguous_lists_the_near_misses() {
    let workspace = workspace();
    for (line, causes) in [
        (
            "model.mlir --inputs typo.safetensors x=1",
            ["arg1 (params['h.1.w']) is missing", "h.1.weight"],
        ),
        ("model.mlir --inputs w=1", ["w is ambiguous", "params['h'][0]['w'], params['h.1.w']"]),
        ("model.mlir --inputs y=1", ["no parameter is named y", "nearest are"]),
        ("model.mlir --freeze g.*", ["no parameter is named g.*", "params['h"]),
        ("model.mlir --inputs stale.json 1", ["first.safetensors lacks h.1.w", "stale.json"]),
        ("twice.mlir --inputs first.safetensors", ["h.0.w is ambiguous", "momentum['h.0.w']"]),
        (
            "add.mlir --inputs model.safetensors a.npy b.npy",
            ["nothing in model.safetensors is used", "no names"],
        ),
    ] {
        let error = workspace.hloom(1, &format!("run {line}"));
        assert!(causes.iter().all(|cause| error.contains(cause)), "{line}: {error}");
    }
}
