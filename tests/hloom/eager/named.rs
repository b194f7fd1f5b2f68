//! Ops by name.

use hloom::{Attributes, ElementType::F32, ErrorKind, Shape};

use super::*;

on_each_platform!(
    attributes_are_those_of_the_specification,
    results_and_regions_can_be_stated,
    a_custom_call_is_an_op,
);

fn run(rig: &Rig, op: NamedOp, inputs: &[&Tensor]) -> Result<Tensor> {
    Ok(rig.context.execute(&op, inputs)?.remove(0))
}

fn attributes_are_those_of_the_specification(rig: &Rig) {
    let x = rig.array([2, 2], &[1f32, 2.0, 3.0, 4.0]);
    let transpose = NamedOp::new("stablehlo.transpose").with_attribute("permutation", [1, 0]);
    let y = run(rig, transpose, &[&x]).unwrap();
    assert_eq!(floats(&y), [1.0, 3.0, 2.0, 4.0]);

    let less = NamedOp::new("compare").with_attribute("comparison_direction", "LT");
    let less = run(rig, less, &[&x, &y]).unwrap();
    assert_eq!(less.to_vec::<bool>().unwrap(), [false, true, false, false]);

    let numbers = Attributes::default()
        .with("lhs_contracting_dimensions", [0, 1])
        .with("rhs_contracting_dimensions", [0, 1]);
    let dot = NamedOp::new("dot_general").with_attribute("dot_dimension_numbers", numbers);
    assert_eq!(floats(&run(rig, dot, &[&x, &y]).unwrap()), [29.0]);
    assert_eq!(floats(&run(rig, NamedOp::new("square"), &[&x]).unwrap()), [1.0, 4.0, 9.0, 16.0]);
}

fn results_and_regions_can_be_stated(rig: &Rig) {
    let iota = NamedOp::new("iota").with_attribute("iota_dimension", 0);
    let x = run(rig, iota.with_result(Shape::new(F32, [4])), &[]).unwrap();
    assert_eq!(x.device(), &rig.first);

    let product = NamedOp::new("reduce")
        .with_attribute("dimensions", [0])
        .with_region([Shape::scalar(F32), Shape::scalar(F32)], |[a, b]| [a * b]);
    assert_eq!(floats(&run(rig, product, &[&(&x + 1), &rig.array([], &[1f32])]).unwrap()), [24.0]);

    let top = NamedOp::new("top_k").with_attribute("k", 2).with_result_count(2);
    assert_eq!(rig.context.execute(&top, &[&x]).unwrap()[1].to_vec::<i32>().unwrap(), [3, 2]);
}

fn a_custom_call_is_an_op(rig: &Rig) {
    let fill = |call: &hloom::CustomCall| {
        call.result::<f32>(0)?.fill(call.attributes().scalar("value")?);
        Ok(())
    };
    rig.client.register_custom_call("fill", rig.client.platform(), fill).unwrap();
    let call = NamedOp::new("custom_call")
        .with_attribute("call_target_name", "fill")
        .with_attribute("api_version", 4)
        .with_attribute("backend_config", Attributes::default().with("value", 7f32))
        .with_result(Shape::new(F32, [2]));
    assert_eq!(floats(&run(rig, call, &[]).unwrap()), [7.0; 2]);
}

#[test]
fn what_is_wrong_with_an_op_is_named() {
    let rig = &Rig::new(Platform::Cpu, ContextOptions::default());
    let x = rig.array([2, 2], &[1f32; 4]);
    for name in ["frobnicate", "", "stablehlo.", "arith.addf", "return", "fusion", "loom.top_k"] {
        let error = run(rig, NamedOp::new(name), &[&x]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
        assert!(error.message().contains(&format!("no op `{name}`")), "{error}");
    }
    let misspelt = Attributes::default().with("lhs_contracting", [0]);
    let dot = NamedOp::new("dot_general").with_attribute("dot_dimension_numbers", misspelt);
    assert_fails(run(rig, dot, &[&x, &x]), &["no field `lhs_contracting`"]);
    for (op, cause) in [
        (NamedOp::new("transpose"), "`permutation` is missing"),
        (NamedOp::new("transpose").with_attribute("permutation", "up"), "array of integers"),
        (NamedOp::new("transpose").with_attribute("permutation", [1, 1]), "[1, 1]"),
        (NamedOp::new("cholesky").with_attribute("lowr", true), "no attribute `lowr`"),
        (NamedOp::new("compare").with_attribute("comparison_direction", "UP"), "one of the cases"),
        (NamedOp::new("add"), "number of operands must be 2"),
        (NamedOp::new("reshape"), "type of result 0 must be given"),
        (NamedOp::new("abs").with_result(Shape::scalar(F32)), "is stated to give f32[]"),
        (NamedOp::new("abs").with_result_count(usize::MAX), "it has 1 results"),
        (NamedOp::new("top_k").with_attribute("k", 1), "it has 2 results, not 1"),
        (NamedOp::new("read_variable"), "must be a variable's handle"),
        (NamedOp::new("assign_variable"), "takes 2 inputs"),
        (NamedOp::new("identity").with_attribute("k", 1), "takes no attributes"),
    ] {
        assert_fails(run(rig, op, &[&x]), &[cause]);
    }
}
