//! What the host program and the generated code must be like, beyond their results.

use std::fmt::Write;

use hloom::{Client, CompileOptions, ErrorKind, HostArray, Listing, Module};
use itertools::Itertools;

fn list(source: &str, target: &str, listing: Listing) -> String {
    Module::new(source).listing(target, &CompileOptions::default(), listing).unwrap()
}

fn run(source: &str, arguments: &[HostArray]) -> Vec<HostArray> {
    Client::cpu().unwrap().compile(&Module::new(source)).unwrap().run(arguments).unwrap()
}

/// A loop of `%n` trips, whose `body` computes `next` from `%x0`.
fn counted_loop(body: &str, next: &str) -> String {
    format!(
        "func.func @main(%n: tensor<i32>, %start: tensor<2xi32>) -> tensor<2xi32> {{
          %zero = stablehlo.constant dense<0> : tensor<i32>
          %one = stablehlo.constant dense<1> : tensor<i32>
          %r:2 = stablehlo.while(%i = %zero, %x0 = %start) : tensor<i32>, tensor<2xi32>
          cond {{
            %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %go : tensor<i1>
          }} do {{
            {body}
            %j = stablehlo.add %i, %one : tensor<i32>
            stablehlo.return %j, {next} : tensor<i32>, tensor<2xi32>
          }}
          return %r#1 : tensor<2xi32>
        }}"
    )
}

#[test]
fn a_small_loop_keeps_its_state_in_registers() {
    let source = counted_loop("%x1 = stablehlo.multiply %x0, %x0 : tensor<2xi32>", "%x1");
    let code = list(&source, "cpu:x86-64-v3", Listing::Llvm);
    assert!(
        code.contains("phi i32") && !code.contains("alloca") && !code.contains("@kernel"),
        "{code}"
    );
}

#[test]
fn frugal_code_gives_the_same_results_without_wide_transposes() {
    let x = HostArray::new([12, 30], &Vec::from_iter((0..360).map(|it| (it * 7 % 23) as f32)));
    let arguments = [x.unwrap()];
    let source = "!x = tensor<12x30xf32> !y = tensor<30x12xf32>
        func.func @main(%x: !x) -> !y {
          %y = stablehlo.transpose %x, dims = [1, 0] : (!x) -> !y
          return %y : !y
        }";
    let (module, frugal) = (Module::new(source), CompileOptions::default().frugal(true));
    let executable = Client::cpu().unwrap().compile_with(&module, &frugal).unwrap();
    assert_eq!(executable.run(&arguments).unwrap(), run(source, &arguments));

    let shuffles = |options| {
        let code = module.listing("cpu:x86-64-v4", options, Listing::Llvm).unwrap();
        code.matches("shufflevector").count()
    };
    assert!(2 * shuffles(&frugal) < shuffles(&CompileOptions::default()));
}

#[test]
fn a_long_loop_body_is_cut_into_functions() {
    let mut body = String::new();
    for step in 0..300 {
        let next = step + 1;
        writeln!(
            body,
            "%kept{step} = stablehlo.optimization_barrier %x{step} : tensor<2xi32>
             %x{next} = stablehlo.add %kept{step}, %start : tensor<2xi32>"
        )
        .unwrap();
    }
    let source = counted_loop(&body, "%x300");
    assert!(list(&source, "cpu", Listing::Llvm).contains("@part_1"));
    let results = run(&source, &[HostArray::scalar(2), HostArray::vector(&[1, -2])]);
    assert_eq!(results, [HostArray::vector(&[601, -1202])]);
}

#[test]
fn large_constants_stay_out_of_llvm() {
    let source = format!(
        "func.func @main(%x: tensor<1000xi32>) -> tensor<1000xi32> {{
          %table = stablehlo.constant dense<[{}]> : tensor<1000xi32>
          %y = stablehlo.add %x, %table : tensor<1000xi32>
          return %y : tensor<1000xi32>
        }}",
        (0..1000).map(|it| it * it).format(", ")
    );
    assert!(!list(&source, "cpu", Listing::Llvm).contains(" constant "));
    let expected = (0..1000).map(|it| it * it + 1).collect_vec();
    assert_eq!(run(&source, &[HostArray::vector(&[1; 1000])]), [HostArray::vector(&expected)]);
}

#[test]
fn each_target_gets_its_own_vectors() {
    let source = "func.func @main(%x: tensor<1024xf32>) -> tensor<1024xf32> {
      %y = stablehlo.multiply %x, %x : tensor<1024xf32>
      return %y : tensor<1024xf32>
    }";
    for (name, used, unused) in [
        ("x86-64-v2", "xmm", "ymm"),
        ("x86-64-v3", "ymm", "zmm"),
        ("x86-64-v4", "zmm", "ymm"),
        ("aarch64", ".4s", "xmm"),
    ] {
        let code = list(source, &format!("cpu:{name}"), Listing::Assembly);
        assert!(code.contains(used) && !code.contains(unused), "{name}: {code}");
    }
}

#[test]
fn masks_and_bytes_stay_in_vectors_without_mask_registers() {
    let any = |dims: &str, axis: usize, count: usize| {
        format!(
            "func.func @main(%x: tensor<{dims}xi1>) -> tensor<{count}xi1> {{
              %no = stablehlo.constant dense<false> : tensor<i1>
              %y = stablehlo.reduce(%x init: %no) applies stablehlo.or across dimensions = [{axis}]
                : (tensor<{dims}xi1>, tensor<i1>) -> tensor<{count}xi1>
              return %y : tensor<{count}xi1>
            }}"
        )
    };
    let roll = "func.func @main(%x: tensor<4096xi8>, %by: tensor<i32>) -> tensor<4096xi8> {
      %twice = stablehlo.concatenate %x, %x, dim = 0 : (tensor<4096xi8>, tensor<4096xi8>) -> tensor<8192xi8>
      %y = stablehlo.dynamic_slice %twice, %by, sizes = [4096] : (tensor<8192xi8>, tensor<i32>) -> tensor<4096xi8>
      return %y : tensor<4096xi8>
    }";
    for source in
        [&any("2048x2048", 0, 2048), &any("2048x2048", 1, 2048), &any("8192x11", 1, 8192), roll]
    {
        let code = list(source, "cpu:x86-64-v3", Listing::Assembly);
        assert!(code.contains("ymm") && code.matches("vpinsrb").count() < 16, "{source}\n{code}");
    }
}

#[test]
fn a_donated_array_is_read_before_it_is_updated() {
    let source =
        "func.func @main(%x: tensor<4xi32> {tf.aliasing_output = 0 : i32}) -> tensor<4xi32> {
      %one = stablehlo.constant dense<1> : tensor<i32>
      %ones = stablehlo.constant dense<1> : tensor<3xi32>
      %front = stablehlo.slice %x [0:3] : (tensor<4xi32>) -> tensor<3xi32>
      %more = stablehlo.add %front, %ones : tensor<3xi32>
      %y = stablehlo.dynamic_update_slice %x, %more, %one
        : (tensor<4xi32>, tensor<3xi32>, tensor<i32>) -> tensor<4xi32>
      return %y : tensor<4xi32>
    }";
    assert_eq!(run(source, &[HostArray::vector(&[0; 4])]), [HostArray::vector(&[0, 1, 1, 1])]);
}

#[test]
fn arrays_beyond_any_memory_are_refused() {
    let source = "func.func @main() -> tensor<1000000000x1000000000xi32> {
      %x = stablehlo.iota dim = 0 : tensor<1000000000x1000000000xi32>
      return %x : tensor<1000000000x1000000000xi32>
    }";
    let error = Client::cpu().unwrap().compile(&Module::new(source)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResourceExhausted, "{error}");
}

#[test]
#[ignore = "needs 2 GiB of memory"]
fn an_array_may_have_more_elements_than_i32_counts() {
    let source = "!big = tensor<65537x32771xi8>
    func.func @main(%row: tensor<i64>, %column: tensor<i64>, %at: tensor<1xi64>) -> (tensor<i64>, tensor<1xi8>) {
      %ones = stablehlo.constant dense<1> : !big
      %mark = stablehlo.constant dense<7> : tensor<1x1xi8>
      %marked = stablehlo.dynamic_update_slice %ones, %mark, %row, %column
        : (!big, tensor<1x1xi8>, tensor<i64>, tensor<i64>) -> !big
      %kept = stablehlo.optimization_barrier %marked : !big
      %wide = stablehlo.convert %kept : (!big) -> tensor<65537x32771xi64>
      %zero = stablehlo.constant dense<0> : tensor<i64>
      %sum = stablehlo.reduce(%wide init: %zero) applies stablehlo.add across dimensions = [0, 1]
        : (tensor<65537x32771xi64>, tensor<i64>) -> tensor<i64>
      %flat = stablehlo.reshape %kept : (!big) -> tensor<2147713027xi8>
      %found = \"stablehlo.gather\"(%flat, %at) {slice_sizes = array<i64: 1>, dimension_numbers =
        #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
        : (tensor<2147713027xi8>, tensor<1xi64>) -> tensor<1xi8>
      return %sum, %found : tensor<i64>, tensor<1xi8>
    }";
    let (row, column) = (65536_i64, 32000_i64);
    let at = HostArray::vector(&[row * 32771 + column]);
    let results = run(source, &[HostArray::scalar(row), HostArray::scalar(column), at]);
    assert_eq!(results, [HostArray::scalar(65537 * 32771 + 6_i64), HostArray::vector(&[7_i8])]);
}
