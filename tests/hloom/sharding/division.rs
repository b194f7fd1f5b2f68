//! Ops are really divided: none of these gathers its large operand.

use hloom::{CompileOptions, Module};

const X: &str = "tensor<1024x64x64xf32>";

/// Each takes `%x`, which is cut along its first dimension. `%zero`, `%at` and `%indices` are whole.
const CASES: [(&str, &str, &[&str]); 15] = [
    ("stablehlo.tanh %x : X", X, &[]),
    ("stablehlo.reshape %x : (X) -> R", "tensor<32x131072xf32>", &[]),
    ("stablehlo.cholesky %x, lower = true : X", X, &[]),
    (
        "stablehlo.dot_general %x, %x, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (X, X) -> R",
        X,
        &[],
    ),
    (
        "stablehlo.dynamic_update_slice %x, %row, %at, %at, %at : (X, tensor<2x64x64xf32>, I, I, I) -> R",
        X,
        &[],
    ),
    (
        "stablehlo.dot_general %x, %x, contracting_dims = [0, 1] x [0, 1] : (X, X) -> R",
        "tensor<64x64xf32>",
        &["all-reduce"],
    ),
    (
        "stablehlo.reduce(%x init: %zero) applies stablehlo.maximum across dimensions = [0] : (X, F) -> R",
        "tensor<64x64xf32>",
        &["all-reduce"],
    ),
    (
        "stablehlo.dynamic_slice %x, %at, %at, %at, sizes = [2, 64, 64] : (X, I, I, I) -> R",
        "tensor<2x64x64xf32>",
        &["all-reduce"],
    ),
    (
        r#""stablehlo.gather"(%x, %indices) {slice_sizes = array<i64: 1, 64, 64>, dimension_numbers = #stablehlo.gather<offset_dims = [1, 2],
           collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (X, tensor<2xi32>) -> R"#,
        "tensor<2x64x64xf32>",
        &["all-reduce"],
    ),
    (
        r#""stablehlo.scatter"(%x, %indices, %row) ({ ^bb0(%a: F, %b: F): stablehlo.return %b : F }) {scatter_dimension_numbers = #stablehlo.scatter<
           update_window_dims = [1, 2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
           : (X, tensor<2xi32>, tensor<2x64x64xf32>) -> R"#,
        X,
        &[],
    ),
    (
        "stablehlo.pad %x, %zero, low = [1, 0, 0], high = [-1, 0, 0], interior = [0, 0, 0] : (X, F) -> R",
        X,
        &["collective-permute"],
    ),
    (
        "stablehlo.slice %x [4:1024, 0:64, 0:64] : (X) -> R",
        "tensor<1020x64x64xf32>",
        &["collective-permute"],
    ),
    (
        "stablehlo.slice %x [1023:1024, 0:64, 0:64] : (X) -> tensor<1x64x64xf32>
         %1 = stablehlo.slice %x [0:1023, 0:64, 0:64] : (X) -> tensor<1023x64x64xf32>
         %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<1x64x64xf32>, tensor<1023x64x64xf32>) -> R",
        X,
        &["collective-permute"],
    ),
    ("stablehlo.reverse %x, dims = [0] : X", X, &["collective-permute"]),
    (
        r#""stablehlo.reduce_window"(%x, %zero) ({ ^bb0(%a: F, %b: F): %c = stablehlo.add %a, %b : F
           stablehlo.return %c : F }) {window_dimensions = array<i64: 3, 1, 1>, padding = dense<[[1, 1], [0, 0], [0, 0]]> : tensor<3x2xi64>} : (X, F) -> R"#,
        X,
        &["collective-permute"; 2],
    ),
];

#[test]
fn each_op_needs_only_these_collectives() {
    for (op, result, expected) in CASES {
        let last = op.matches("\n         %").count();
        let program = format!(
            r#"sdy.mesh @mesh = <["x"=4]>
               func.func @main(%x: X {{sdy.sharding = #sdy.sharding<@mesh, [{{"x"}}, {{}}, {{}}]>}}, %zero: F,
                               %at: I, %indices: tensor<2xi32>, %row: tensor<2x64x64xf32>) -> R {{
                 %0 = {op}
                 return %{last} : R
               }}"#
        );
        let types = [("X", X), ("R", result), ("F", "tensor<f32>"), ("I", "tensor<i32>")];
        let program = types.into_iter().fold(program, |text, (name, ty)| text.replace(name, ty));
        let report = Module::new(program)
            .compile_for("cpu", &CompileOptions::default().devices(4))
            .unwrap()
            .to_string();
        let section = report.lines().skip_while(|it| !it.starts_with("collectives")).skip(1);
        let found = section
            .take_while(|it| it.starts_with(' '))
            .filter_map(|it| Some(it.split_once('(')?.0.trim()));
        assert_eq!(Vec::from_iter(found), expected, "{op}\n{report}");
        assert!(report.contains("arg0: f32[256,64,64]"), "{report}");
    }
}
