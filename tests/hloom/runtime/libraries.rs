//! cuBLASLt and cuDNN as `tests/drivers/libraries.c` mocks them. The mock driver runs no kernel, so
//! a right result can only have come from a library that was told the right things.

use std::os::unix::fs::symlink;
use std::{env, fs};

use hloom::arrays;
use itertools::Itertools;

use super::drivers::{Mock, count};
use super::*;
use crate::gpu_products::{FEATURES_FIRST, Product};
use crate::support::shared_library;

/// Room for the libraries' workspace.
const LARGE_MEMORY: &str = "-DCAPACITY=100000000";

/// `HLOOM_NVIDIA_INCLUDE` lists folders with NVIDIA's headers, which the mock then has to agree with.
fn with_libraries(driver_flags: &[&str]) -> Mock {
    let mock = Mock::new(Platform::Cuda, driver_flags);
    let folders = env::var_os("HLOOM_NVIDIA_INCLUDE");
    let folders = folders.iter().flat_map(env::split_paths);
    let flags = folders.flat_map(|it| ["-DNVIDIA_HEADERS".into(), format!("-I{}", it.display())]);
    let (flags, library) = (flags.collect_vec(), mock.path("libcublasLt.so.13"));
    let flags = flags.iter().map(String::as_str).collect_vec();
    shared_library(&library, "cc", "drivers/libraries.c", &flags);
    let parts =
        ["graph", "ops", "cnn", "engines_precompiled", "engines_runtime_compiled", "heuristic"];
    let parts = parts.map(|part| format!("libcudnn_{part}.so.9"));
    for name in parts.iter().map(String::as_str).chain(["libcublasLt.so.12", "libcudnn.so.9"]) {
        symlink(&library, mock.path(name)).unwrap();
    }
    mock
}

/// Runs `product` on the mock. Gives what that prints, and whether its result is the CPU's.
fn run(mock: &Mock, fault: &str, product: &Product) -> (String, bool) {
    let module = product.alone();
    let executable = Client::new(ClientOptions::default()).unwrap().compile(&module).unwrap();
    let inputs = product.factors();
    arrays::write_npz(mock.path("in.npz"), ["arg0", "arg1"].iter().zip(&inputs)).unwrap();
    arrays::write_npy(mock.path("cpu.npy"), &executable.run(&inputs).unwrap()[0]).unwrap();

    let text = str::from_utf8(module.as_bytes()).unwrap();
    let printed = mock.hloom(fault, 0, "run --inputs in.npz --output gpu.npy", text);
    assert!(!printed.contains("library objects") || count(&printed, "library objects") == 0);
    let [expected, found] = ["cpu.npy", "gpu.npy"].map(|name| fs::read(mock.path(name)).unwrap());
    (printed, found == expected)
}

#[track_caller]
fn assert_delegated(mock: &Mock, product: &Product, report: &str) {
    let (printed, is_right) = run(mock, "", product);
    assert!(is_right && printed.contains(report) && count(&printed, "launches") == 0, "{printed}");
}

#[track_caller]
fn assert_launched(mock: &Mock, fault: &str, product: &Product) {
    let (printed, _) = run(mock, fault, product);
    assert!(!printed.contains("multiplies") && count(&printed, "launches") == 1, "{printed}");
}

fn dot(summed: [usize; 2], types: [&'static str; 2], more: &str) -> Product {
    Product::dot([2, 40, 32, 16], summed, types, more)
}

fn convolution(window: &str, ty: &'static str) -> Product {
    let dims: [&[i64]; 3] = [&[2, 4, 12, 9], &[16, 4, 3, 2], &[2, 16, 6, 7]];
    Product::convolution(FEATURES_FIRST, window, 1, dims, [ty; 2])
}

const WINDOW: &str = "stride = [2, 1], rhs_dilate = [1, 2], pad = [[1, 1], [0, 0]]";

#[test]
fn cublaslt_takes_dots_of_each_layout_and_type() {
    let mock = with_libraries(&[LARGE_MEMORY]);
    assert_delegated(&mock, &dot([2, 1], ["f32"; 2], ""), "cuBLASLt multiplies in TF32");
    for product in [
        dot([1, 1], ["f32"; 2], ", precision = [HIGHEST, HIGHEST]"),
        dot([2, 2], ["f64"; 2], ""),
        dot([1, 2], ["f16"; 2], ""),
        dot([2, 1], ["bf16", "f32"], ""),
    ] {
        assert_delegated(&mock, &product, "cuBLASLt multiplies exactly");
    }
}

#[test]
fn cudnn_takes_convolutions_with_the_features_first_or_last() {
    let mock = with_libraries(&[LARGE_MEMORY]);
    assert_delegated(&mock, &convolution(WINDOW, "f32"), "cuDNN multiplies in TF32");
    assert_delegated(&mock, &convolution(WINDOW, "f64"), "cuDNN multiplies exactly");
    let axes = "[b, 0, 1, f]x[o, 0, 1, i]->[b, 0, 1, f]";
    let dims: [&[i64]; 3] = [&[2, 12, 9, 4], &[16, 3, 2, 4], &[2, 6, 7, 16]];
    let product = Product::convolution(axes, WINDOW, 1, dims, ["bf16"; 2]);
    assert_delegated(&mock, &product, "cuDNN multiplies exactly");

    let uneven = WINDOW.replace("[1, 1]", "[0, 1]");
    assert_launched(&mock, "", &convolution(&uneven, "f32"));
}

#[test]
fn whatever_a_library_refuses_is_left_to_the_kernel() {
    let (dot, convolution) = (dot([2, 1], ["f32"; 2], ""), convolution(WINDOW, "f32"));
    let mock = with_libraries(&[LARGE_MEMORY]);
    for step in ["Create", "MatrixLayoutCreate", "MatmulAlgoGetHeuristic", "Matmul"] {
        assert_launched(&mock, &format!("cublasLt{step}"), &dot);
    }
    for step in ["Create", "GetConvolutionForwardWorkspaceSize", "ConvolutionForward"] {
        assert_launched(&mock, &format!("cudnn{step}"), &convolution);
    }
    let with_no_room_for_a_workspace = with_libraries(&[]);
    assert_launched(&with_no_room_for_a_workspace, "", &dot);
}

#[test]
fn cudnn_is_left_alone_if_it_would_miss_a_library_of_its_own() {
    for missing in ["libcublasLt.so.12", "libcudnn_engines_precompiled.so.9"] {
        let mock = with_libraries(&[LARGE_MEMORY]);
        fs::remove_file(mock.path(missing)).unwrap();
        assert_launched(&mock, "", &convolution(WINDOW, "f32"));
        let printed = mock.command("", 0, "devices");
        assert!(printed.contains(&format!("cuDNN is not in use: {missing}")), "{printed}");
    }
}

#[test]
fn libraries_are_found_where_pip_puts_them() {
    let (mock, folder) =
        (with_libraries(&[LARGE_MEMORY]), "lib/python3.12/site-packages/nvidia/cublas/lib");
    ["bin", folder].iter().for_each(|it| fs::create_dir_all(mock.path(it)).unwrap());
    fs::rename(mock.path("libcublasLt.so.13"), mock.path(folder).join("libcublasLt.so.13"))
        .unwrap();
    assert_delegated(&mock, &dot([2, 1], ["f32"; 2], ""), "cuBLASLt multiplies");
    assert!(mock.command("", 0, "devices").contains(folder));
}

/// One case calls the library again and again, while the other replays a graph.
#[test]
fn no_graph_is_launched_between_the_kernels_of_a_library() {
    let case = |trips: i64, body: &str| {
        format!(
            "func.func @main() -> tensor<512x32xf32> {{
              %x = stablehlo.iota dim = 0 : tensor<512x32xf32>
              %v = stablehlo.iota dim = 0 : tensor<32x32xf32>
              %w = stablehlo.optimization_barrier %v : tensor<32x32xf32>
              %zero = stablehlo.constant dense<0> : tensor<i32>
              %y:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<512x32xf32> cond {{
                %trips = stablehlo.constant dense<{trips}> : tensor<i32>
                %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
                stablehlo.return %more : tensor<i1>
              }} do {{
                %one = stablehlo.constant dense<1> : tensor<i32>
                %next = stablehlo.add %i, %one : tensor<i32>
                %b = {body}
                stablehlo.return %next, %b : tensor<i32>, tensor<512x32xf32>
              }}
              return %y#1 : tensor<512x32xf32>
            }}"
        )
    };
    let product =
        "stablehlo.dot %a, %w : (tensor<512x32xf32>, tensor<32x32xf32>) -> tensor<512x32xf32>";
    let sort = r#""stablehlo.sort"(%a) ({
        ^bb0(%p: tensor<f32>, %q: tensor<f32>):
          %less = stablehlo.compare LT, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
          stablehlo.return %less : tensor<i1>
        }) {dimension = 0 : i64} : (tensor<512x32xf32>) -> tensor<512x32xf32>"#;
    let cases = [case(60, product), case(1_000_000, sort)].join("\n// -----\n");
    let printed = with_libraries(&[LARGE_MEMORY]).hloom("", 0, "check --jobs 2", cases);
    assert!(
        printed.contains("cuBLASLt multiplies") && count(&printed, "replays") > 100,
        "{printed}"
    );
}
