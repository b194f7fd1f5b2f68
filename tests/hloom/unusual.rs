//! Programs that meet the specification's constraints, but that no exporter would write.

use hloom::{Client, ErrorKind, HostArray, Module, Result};

/// Runs a function that takes `%x`, which is [1, 2], and whose `rest` starts with its result.
fn run(rest: &str) -> Result<Vec<i32>> {
    let source = format!("!s = tensor<i32> !x = tensor<2xi32> func.func @main(%x: !x) -> {rest}");
    let executable = Client::cpu()?.compile(&Module::new(source))?;
    Ok(executable.run(&[HostArray::vector(&[1, 2])])?[0].as_slice()?.to_vec())
}

#[track_caller]
fn assert_refused(rest: &str, kind: ErrorKind, reason: &str) {
    let error = run(rest).unwrap_err();
    assert!(error.kind() == kind && error.message().contains(reason), "{error}");
}

#[test]
fn a_stated_signature_must_have_the_arrays_of_the_program() {
    let entry = |result| {
        format!("!x attributes {{loom.signature = (!x) -> {result}}} {{ return %x : !x }}")
    };
    let call = "!x {
      %y = stablehlo.custom_call @f(%x) {loom.signature = (!x) -> tensor<9xi32>} : (!x) -> !x
      return %y : !x }";
    assert_eq!(run(&entry("tuple<!x>")).unwrap(), [1, 2]);
    for rest in [&entry("!s"), call] {
        assert_refused(rest, ErrorKind::InvalidArgument, "`loom.signature` is");
    }
}

#[test]
fn only_tensors_are_arrays() {
    for ty in ["vector<2xi32>", "memref<2xi32>"] {
        let source = format!("func.func @main(%x: {ty}) -> {ty} {{ return %x : {ty} }}");
        let error = Client::cpu().unwrap().compile(&Module::new(source)).err().unwrap();
        assert!(error.message().contains(&format!("`{ty}` is not supported")), "{error}");
    }
}

#[test]
fn two_results_cannot_live_in_one_operand() {
    let rest = "!x {
      %y:2 = stablehlo.custom_call @f(%x) {output_operand_aliases = [
        #stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0,
          operand_tuple_indices = []>,
        #stablehlo.output_operand_alias<output_tuple_indices = [1], operand_index = 0,
          operand_tuple_indices = []>
      ]} : (!x) -> (!x, !x)
      return %y#0 : !x }";
    assert_refused(rest, ErrorKind::InvalidArgument, "more than one alias");
}

#[test]
fn a_top_k_that_gives_a_tuple_keeps_its_attributes() {
    let rest = "tuple<!x, !x> {
      %y = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 2, largest = false}}
        : (!x) -> tuple<!x, !x>
      return %y : tuple<!x, !x> }";
    assert_refused(rest, ErrorKind::Unimplemented, "the smallest elements");
}

#[test]
fn a_float_of_six_bits_is_not_cut_into_pieces() {
    let rest = "tensor<2x3xi2> {
      %float = stablehlo.convert %x : (!x) -> tensor<2xf6E2M3FN>
      %y = stablehlo.bitcast_convert %float : (tensor<2xf6E2M3FN>) -> tensor<2x3xi2>
      return %y : tensor<2x3xi2> }";
    assert_refused(rest, ErrorKind::Unimplemented, "a bitcast from");
}

#[test]
fn a_scan_cannot_capture() {
    let scan = |term| {
        format!(
            r#"!x {{ %one = stablehlo.constant dense<1> : !s
            %y = "loom.scan"(%x) ({{ ^bb0(%a: !s, %b: !s):
              %sum = stablehlo.add %a, {term} : !s stablehlo.return %sum : !s
            }}) {{dimension = 0}} : (!x) -> !x
            return %y : !x }}"#
        )
    };
    assert_eq!(run(&scan("%b")).unwrap(), [1, 3]);
    assert_refused(&scan("%one"), ErrorKind::Unimplemented, "capture nothing");
}

#[test]
fn an_unknown_attribute_of_a_branch_means_nothing() {
    let rest = r#"!x {
      %first = stablehlo.slice %x [0:1] : (!x) -> tensor<1xi32>
      %index = stablehlo.reshape %first : (tensor<1xi32>) -> !s
      %y = "stablehlo.case"(%index) ({ stablehlo.return %x : !x }, {
        %negated = stablehlo.negate %x : !x stablehlo.return %negated : !x
      }) {updates = array<i64: 7>} : (!s) -> !x
      return %y : !x }"#;
    assert_eq!(run(rest).unwrap(), [-1, -2]);
}

#[test]
fn the_only_unknown_size_may_be_that_of_a_region_argument() {
    let rest = r#"!x { %never = stablehlo.constant dense<false> : tensor<i1>
      %y = "stablehlo.while"(%x) ({ ^bb0(%a: tensor<?xi32>): stablehlo.return %never : tensor<i1>
      }, { ^bb0(%a: tensor<?xi32>): stablehlo.return %a : tensor<?xi32> }) : (!x) -> !x
      return %y : !x }"#;
    assert_eq!(run(rest).unwrap(), [1, 2]);
}
