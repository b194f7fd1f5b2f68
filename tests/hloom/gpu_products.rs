//! Products on emulated GPUs, whose kernels are those of real ones, against the CPU's.
//!
//! The factors are small whole numbers, so that every order of a sum gives the same bits.

use hloom::{Client, CompileOptions, HostArray, Listing, Module};
use itertools::Itertools;

const EMULATED: [&str; 2] = ["gpu-emu", "gpu-emu:64"];

fn tensor(dims: &[i64], ty: &str) -> String {
    format!("tensor<{}x{ty}>", dims.iter().format("x"))
}

/// Defines `%NAME` as an array in memory, of numbers from -3 to 3 in no regular order.
fn array(name: &str, dims: &[i64], ty: &str) -> String {
    let flat = tensor(&[dims.iter().product()], "i32");
    let (whole, typed, seed) = (tensor(dims, "i32"), tensor(dims, ty), name.as_bytes()[0]);
    format!(
        "%{name}0 = stablehlo.iota dim = 0 : {flat}
         %{name}1 = stablehlo.constant dense<-16405{seed}527> : {flat}
         %{name}2 = stablehlo.multiply %{name}0, %{name}1 : {flat}
         %{name}3 = stablehlo.multiply %{name}2, %{name}2 : {flat}
         %{name}4 = stablehlo.constant dense<600000000> : {flat}
         %{name}5 = stablehlo.divide %{name}3, %{name}4 : {flat}
         %{name}6 = stablehlo.reshape %{name}5 : ({flat}) -> {whole}
         %{name}7 = stablehlo.convert %{name}6 : ({whole}) -> {typed}
         %{name} = stablehlo.optimization_barrier %{name}7 : {typed}"
    )
}

/// A program that applies `product` to `%a` and `%b`, and adds `%c`.
fn program(product: &str, [left, right, result]: [&[i64]; 3], [ty, sum]: [&str; 2]) -> Module {
    let arrays = [array("a", left, ty), array("b", right, ty), array("c", result, sum)].join("\n");
    let (left, right, result) = (tensor(left, ty), tensor(right, ty), tensor(result, sum));
    Module::new(format!(
        "func.func @main() -> {result} {{
          {arrays}
          %product = {product} : ({left}, {right}) -> {result}
          %result = stablehlo.add %product, %c : {result}
          return %result : {result}
        }}"
    ))
}

/// A batch of products in which each factor's summed axis is the first or the second of its two.
fn dot([batch, m, n, k]: [i64; 4], summed: [usize; 2], types: [&str; 2], more: &str) -> Module {
    let dims = |own, summed| if summed == 1 { [batch, k, own] } else { [batch, own, k] };
    let [left, right] = summed;
    let op = format!(
        "stablehlo.dot_general %a, %b, batching_dims = [0] x [0], \
         contracting_dims = [{left}] x [{right}] {more}"
    );
    program(&op, [&dims(m, left), &dims(n, right), &[batch, m, n]], types)
}

fn convolution(axes: &str, window: &str, groups: i64, dims: [&[i64]; 3], ty: &str) -> Module {
    let op = format!(
        "stablehlo.convolution(%a, %b) dim_numbers = {axes}, window = {{{window}}} \
         {{batch_group_count = 1 : i64, feature_group_count = {groups} : i64}}"
    );
    program(&op, dims, [ty, "f32"])
}

fn run(device: &str, module: &Module) -> Vec<HostArray> {
    let client = Client::new(device.parse().unwrap()).unwrap();
    client.compile(module).unwrap().run(&[]).unwrap()
}

#[track_caller]
fn assert_agrees(module: &Module) {
    let expected = run("cpu", module);
    for device in EMULATED {
        assert!(run(device, module) == expected, "{device} differs from the CPU");
    }
}

fn assembly(module: &Module, target: &str) -> String {
    module.listing(target, &CompileOptions::default(), Listing::Assembly).unwrap()
}

#[test]
fn matrix_units_read_factors_that_lie_either_way() {
    for (ty, more) in [("f16", ""), ("bf16", ""), ("f32", ", precision = [HIGH, HIGH]")] {
        for summed in [[2, 1], [1, 2]] {
            assert_agrees(&dot([2, 40, 56, 72], summed, [ty, "f32"], more));
        }
    }
}

#[test]
fn edges_that_no_vector_fits_are_exact() {
    assert_agrees(&dot([1, 37, 19, 45], [2, 1], ["bf16", "f32"], ""));
    assert_agrees(&dot([3, 5, 70, 9], [1, 2], ["f32", "f32"], ""));
}

#[test]
fn other_types_are_tiled_too() {
    for types in [["i8", "i32"], ["f64", "f64"], ["complex<f32>", "complex<f32>"], ["i1", "i1"]] {
        assert_agrees(&dot([1, 36, 20, 24], [2, 1], types, ""));
    }
}

#[test]
fn the_largest_tile_hands_its_sums_over_in_bands() {
    let module = dot([1, 1500, 1400, 16], [2, 1], ["bf16", "f32"], "");
    assert!(assembly(&module, "cuda:sm_90").matches("mma.sync").count() >= 16);
    assert!(run("gpu-emu", &module) == run("cpu", &module));
}

#[test]
fn a_long_sum_of_few_results_is_shared_among_blocks() {
    let module = dot([1, 20, 24, 9001], [1, 1], ["f32", "f32"], "");
    assert!(assembly(&module, "cuda:sm_90").contains("_1("));
    assert_agrees(&module);
}

#[test]
fn convolutions_are_products_of_their_windows() {
    let last = "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]";
    let dims: [&[i64]; 3] = [&[2, 9, 9, 16], &[3, 3, 8, 24], &[2, 5, 5, 24]];
    assert_agrees(&convolution(last, "stride = [2, 2], pad = [[1, 1], [1, 1]]", 2, dims, "f16"));
    let first = "[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]";
    let dims: [&[i64]; 3] = [&[2, 3, 8, 8], &[20, 3, 3, 3], &[2, 20, 8, 8]];
    assert_agrees(&convolution(
        first,
        "rhs_dilate = [2, 1], pad = [[2, 2], [0, 2]]",
        1,
        dims,
        "f32",
    ));
}

#[test]
fn precision_decides_whether_f32_goes_through_tensor_cores() {
    let algorithm = |ty| {
        format!(
            ", algorithm = <lhs_precision_type = {ty}, rhs_precision_type = {ty}, \
             accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, \
             num_primitive_operations = 1, allow_imprecise_accumulation = false>"
        )
    };
    for (more, rounds) in [
        (String::new(), true),
        (", precision = [HIGH, HIGH]".into(), true),
        (", precision = [DEFAULT, HIGHEST]".into(), false),
        (algorithm("tf32"), true),
        (algorithm("f32"), false),
    ] {
        let code = assembly(&dot([1, 32, 32, 16], [2, 1], ["f32", "f32"], &more), "cuda:sm_80");
        assert_eq!(code.contains("mma.sync.aligned.m16n8k8.row.col.f32.tf32"), rounds, "{more}");
    }
}

#[test]
fn each_gpu_gets_its_own_matrix_instruction() {
    let module = dot([1, 32, 32, 16], [2, 1], ["bf16", "f32"], "");
    for (target, instruction) in [
        ("cuda:sm_90", "mma.sync.aligned.m16n8k16.row.col.f32.bf16"),
        ("cuda:sm_75", "fma.rn.f32"),
        ("rocm:gfx90a", "v_mfma_f32_16x16x16bf16_1k"),
        ("rocm:gfx942", "v_mfma_f32_16x16x16_bf16"),
        ("rocm:gfx1100", "fmac_f32"),
    ] {
        assert!(assembly(&module, target).contains(instruction), "{target}");
    }
}
