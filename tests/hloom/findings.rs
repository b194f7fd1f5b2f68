//! The smallest forms of inputs that once made hloom panic or abort. See fuzz/README.md.

use hloom::{Client, CompileOptions, ErrorKind, HostArray, Module, Result};

const MOST: i64 = i64::MAX;

/// Runs `body`, which makes `%y` of `%x`, the numbers from 0 in a 4×3 array, and of `%zero`.
fn run(body: &str, result: &str) -> Result<Vec<i32>> {
    let module = Module::new(format!(
        "!s = tensor<i32> !x = tensor<4x3xi32> !y = tensor<{result}xi32>
        func.func @main(%x: !x, %zero: !s) -> !y {{ {body} return %y : !y }}"
    ));
    let arguments = [HostArray::new([4, 3], &Vec::from_iter(0..12))?, HostArray::scalar(0)];
    Ok(Client::cpu()?.compile(&module)?.run(&arguments)?[0].as_slice()?.to_vec())
}

#[test]
fn steps_that_would_overflow_an_index_are_refused() {
    let pad = |step| {
        format!(
            "%row = stablehlo.slice %x [1:2, 0:3] : (!x) -> tensor<1x3xi32>
            %y = stablehlo.pad %row, %zero, low = [1, 0], high = [0, 0], interior = [{step}, 0]
              : (tensor<1x3xi32>, !s) -> !y"
        )
    };
    let window = |step| {
        format!(
            "%y = \"stablehlo.reduce_window\"(%x, %zero) ({{ ^bb0(%a: !s, %b: !s):
              %sum = stablehlo.add %a, %b : !s stablehlo.return %sum : !s
            }}) {{window_dimensions = array<i64: 2, 1>, window_strides = array<i64: {step}, 1>,
              padding = dense<[[{step}, 0], [0, 0]]> : tensor<2x2xi64>}} : (!x, !s) -> !y"
        )
    };
    assert_eq!(run(&pad(1 << 40), "2x3").unwrap(), [0, 0, 0, 3, 4, 5]);
    assert_eq!(run(&window(1 << 40), "2x3").unwrap(), [0, 0, 0, 3, 5, 7]);
    for body in [pad(MOST), window(MOST / 2)] {
        let error = run(&body, "2x3").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unimplemented, "{error}");
        assert!(error.message().contains("spans more than 2^56"), "{error}");
    }
}

#[test]
fn a_slice_may_have_any_stride() {
    let body = format!(
        "%row = stablehlo.slice %x [1:4:{MOST}, 0:3] : (!x) -> tensor<1x3xi32>
        %y = stablehlo.pad %row, %zero, low = [1, 0], high = [1, 0], interior = [0, 0]
          : (tensor<1x3xi32>, !s) -> !y"
    );
    assert_eq!(run(&body, "3x3").unwrap(), [0, 0, 0, 3, 4, 5, 0, 0, 0]);
}

#[test]
fn an_absurd_result_number_is_refused() {
    let error = run("%y = stablehlo.abs %x#2147483647 : !y", "4x3").unwrap_err();
    assert_eq!(error.message(), "`%x` has no result 2147483647");
}

#[test]
fn a_function_without_a_name_is_refused() {
    let module = Module::new(
        r#""func.func"() <{sym_name = "", function_type = () -> ()}> ({ "func.return"() : () -> () }) : () -> ()"#,
    );
    let error = module.compile_for("cpu", &CompileOptions::default()).unwrap_err();
    assert_eq!(error.message(), "`func.func`: its name cannot be empty");
}

#[test]
fn an_array_attribute_of_indices_is_refused() {
    for element in ["index", "!alias"] {
        let text = format!("!alias = index module attributes {{a.b = array<{element}: 0>}} {{}}");
        let error = Module::new(text).compile_for("cpu", &CompileOptions::default()).unwrap_err();
        assert_eq!(error.message(), "an `array` cannot hold `index`; use `i64`");
    }
}

#[test]
fn vast_arrays_compile_or_are_refused() {
    let normalize = |rows: i64, columns: i64| {
        let module = Module::new(format!(
            "!s = tensor<f6E2M3FN> !row = tensor<{columns}xf6E2M3FN>
            !x = tensor<{rows}x{columns}xf6E2M3FN>
            func.func @main(%x: !x, %zero: !s) -> !x {{
              %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add
                across dimensions = [0] : (!x, !s) -> !row
              %wide = stablehlo.broadcast_in_dim %sum, dims = [1] : (!row) -> !x
              %y = stablehlo.divide %x, %wide : !x
              return %y : !x
            }}"
        ));
        module.compile_for("cpu", &CompileOptions::default())
    };
    normalize(1 << 16, (1 << 32) + 1).unwrap();
    let error = normalize(1 << 30, 1 << 32).unwrap_err();
    assert!(error.message().contains("has more than 2^56 elements"), "{error}");
}

#[test]
fn a_value_used_before_its_region_does_not_outlive_a_syntax_error() {
    let module = Module::new(
        "func.func @main() {
          loom.copy %go to %go : memref<i1>, memref<i1>
          loom.loop rings [] { %go = loom.stack : memref<i1> loom.yield %go : memref<i1> } do { ? }
        }",
    );
    let error = module.compile_for("cpu", &CompileOptions::default()).unwrap_err();
    assert!(error.message().contains("a value of this region is used outside it"), "{error}");
}
