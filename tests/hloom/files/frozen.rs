//! Arguments that are frozen into a program, and constants that are precomputed.

use hloom::{Client, ClientOptions, CompileOptions, HostArray, Module};

use super::SUM;
use crate::workspace::Workspace;

/// `x @ (w * scale).T`, with the weights first.
const LAYER: &str = "
    !w = tensor<300x200xf32> !x = tensor<?x200xf32> !y = tensor<?x300xf32>
    func.func @main(%w: !w, %scale: tensor<300xf32>, %x: !x) -> !y {
      %scales = stablehlo.broadcast_in_dim %scale, dims = [0] : (tensor<300xf32>) -> !w
      %scaled = stablehlo.multiply %w, %scales : !w
      %y = stablehlo.dot_general %x, %scaled, contracting_dims = [1] x [1] : (!x, !w) -> !y
      return %y : !y
    }";

fn array(dims: &[i64], period: i64) -> HostArray {
    let values = (0..dims.iter().product()).map(|at: i64| (at * at % period - 2) as f32);
    HostArray::new(dims, &Vec::from_iter(values)).unwrap()
}

fn layer_arguments(rows: i64) -> [HostArray; 3] {
    [array(&[300, 200], 11), array(&[300], 7), array(&[rows, 200], 13)]
}

#[test]
fn a_frozen_program_takes_the_other_arguments_on_any_device() {
    let module = Module::new(LAYER);
    for device in ["cpu", "gpu-emu"] {
        let client = Client::new(device.parse::<ClientOptions>().unwrap()).unwrap();
        let [w, scale, _] = layer_arguments(1).map(|it| client.device().upload(&it).unwrap());
        let options = CompileOptions::default().freeze(1, &scale).unwrap().freeze(0, &w).unwrap();
        assert_eq!(module.signature(&options).unwrap().parameters.len(), 1);
        let frozen = client.compile_with(&module, &options).unwrap();
        for rows in [1, 20] {
            let arguments = layer_arguments(rows);
            let expected = client.compile(&module).unwrap().run(&arguments).unwrap();
            assert_eq!(frozen.run(&arguments[2..]).unwrap(), expected);
        }
    }
}

#[test]
fn frozen_weights_lie_in_the_artifact_once_and_need_no_kernel() {
    let workspace = Workspace::new();
    let [w, scale, x] = layer_arguments(20);
    workspace.write("layer.mlir", LAYER.replace('?', "20"));
    workspace.save("weights.npz", &[("arg0", &w), ("arg1", &scale)]);
    workspace.save("x.npz", &[("x", &x)]);
    workspace.hloom(0, "compile layer.mlir --freeze 0-1 --inputs weights.npz -o layer.hloom");
    let size = workspace.read("layer.hloom").len() as f64 / w.as_bytes().len() as f64;
    assert!((1.0..1.3).contains(&size), "{size}");
    let report = workspace.hloom(0, "inspect layer.hloom");
    assert!(report.contains("prepacked:true") && !report.contains("kernel_1"), "{report}");

    let expected = workspace.hloom(0, "run layer.mlir --inputs weights.npz x.npz:x");
    assert_eq!(workspace.hloom(0, "run layer.hloom --inputs x.npz:x"), expected);
    let line = "run layer.mlir --freeze 1,0 --inputs weights.npz x.npz:x";
    assert_eq!(workspace.hloom(0, line), expected);
}

#[test]
fn inputs_keep_their_numbers_and_the_cache_tells_values_apart() {
    let workspace = Workspace::new();
    for rest in ["0 --inputs in.npz", "1 --inputs a.npy b.npy", "0-1 --inputs in.npz"] {
        assert_eq!(workspace.hloom(0, &format!("run add.mlir --freeze {rest}")), SUM);
    }
    assert_ne!(workspace.hloom(0, "run add.mlir --freeze 1 --inputs a.npy a.npy"), SUM);
    workspace.hloom(0, "compile add.mlir --freeze 1 --inputs b.npy -o add.hloom");
    assert_eq!(workspace.hloom(0, "run add.hloom --inputs a.npy"), SUM);
    workspace.hloom(0, "bench add.mlir --freeze 1");
}

#[test]
fn what_cannot_be_frozen_is_refused() {
    let workspace = Workspace::new();
    workspace.hloom(0, "compile add.mlir -o add.hloom");
    for (status, line, cause) in [
        (1, "run add.mlir --freeze 1-99999999999 --inputs in.npz", "the program takes 2 arguments"),
        (2, "run add.mlir --freeze 1-0 --inputs in.npz", "a position, a range"),
        (1, "compile add.mlir --freeze 1 -o out.hloom", "arg1 is missing"),
        (1, "run add.mlir --freeze 0 --inputs a.npy", "arg1 is missing"),
        (1, "inspect add.mlir --freeze 0 --inputs [1,2,3]", "arg0: expected f32[2]"),
        (1, "run add.hloom --freeze 0 --inputs in.npz", "is compiled already"),
    ] {
        let complaint = workspace.hloom(status, line);
        assert!(complaint.contains(cause), "{line}: {complaint}");
    }
    let client = Client::cpu().unwrap();
    let value = client.device().upload(&array(&[300], 7)).unwrap();
    for (position, cause) in [(0, "expected f32[300,200], but got f32[300]"), (3, "takes 3")] {
        let options = CompileOptions::default().freeze(position, &value).unwrap();
        let error = client.compile_with(&Module::new(LAYER), &options).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
