//! Compiled functions as ops.

use hloom::Module;

use super::*;

on_each_platform!(a_host_input_stays_on_the_host, a_function_takes_any_size_that_it_admits);

const TRANSPOSE: &str = r#"
func.func @main(%a: tensor<1x2x1x3xf32>, %perm: tensor<4xi32>) -> tensor<?x?x?x?xf32> {
  %0 = "loom.dynamic_transpose"(%a, %perm) : (tensor<1x2x1x3xf32>, tensor<4xi32>) -> tensor<?x?x?x?xf32>
  return %0 : tensor<?x?x?x?xf32>
}"#;

const PAIRS: &str = r#"
func.func @main(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<i32>) {
  %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %enough = stablehlo.compare GE, %size, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%enough, %size) {error_message = "needs 2, not {0}", has_side_effect = true} : (tensor<i1>, tensor<i32>) -> ()
  %twice = stablehlo.add %x, %x : tensor<?xf32>
  return %twice, %size : tensor<?xf32>, tensor<i32>
}"#;

fn a_host_input_stays_on_the_host(rig: &Rig) {
    let rig = rig.with(ContextOptions::default().copy_policy(CopyPolicy::Explicit));
    let transpose = rig.context.function("permute", &Module::new(TRANSPOSE)).unwrap();
    assert_eq!(transpose.signature().host_inputs, [1]);
    let (custom, log) = rig.logging(CUSTOM, &rig.second);
    let a = HostArray::new([1, 2, 1, 3], &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let [plain, logged] = [&rig.second, &custom].map(|device| device.tensor(&a).unwrap());
    let on_host = |values: [i32; 4]| rig.host.tensor(&HostArray::vector(&values)).unwrap();
    let copies = rig.context.copies();

    let expected = HostArray::new([3, 2, 1, 1], &[0f32, 3.0, 1.0, 4.0, 2.0, 5.0]).unwrap();
    for a in [&plain, &logged] {
        let result = transpose.call(&[a, &on_host([3, 1, 2, 0])]).unwrap().remove(0);
        assert_eq!(result.device(), a.device());
        assert_eq!(logging::Logging::inner(&result).to_host().unwrap(), expected);
    }
    assert_eq!(log.take(), ["permute(f32[1,2,1,3], i32[4]) -> (f32[3,2,1,1])"]);
    assert_eq!(transpose.specializations().misses, 1);
    transpose.call(&[&plain, &on_host([0, 1, 3, 2])]).unwrap();
    assert_eq!((transpose.specializations().misses, rig.context.copies()), (2, copies));

    assert_fails(transpose.call(&[&plain, &on_host([0, 0, 1, 2])]), &["permute", "[0, 0, 1, 2]"]);
    assert_fails(transpose.call(&[&plain]), &["takes 2 inputs"]);
}

fn a_function_takes_any_size_that_it_admits(rig: &Rig) {
    let pairs = rig.context.function("pairs", &Module::new(PAIRS)).unwrap();
    for (device, size) in [(&rig.first, 2), (&rig.host, 3)] {
        let results = device.execute(&pairs, &[&rig.floats(&vec![1.0; size])]).unwrap();
        assert_eq!((floats(&results[0]), results[0].device()), (vec![2.0; size], device));
        assert_eq!(results[1].to_vec::<i32>().unwrap(), [size as i32]);
    }
    let variable = rig.context.variable(&rig.floats(&[1.0])).unwrap();
    assert_fails(pairs.call(&[variable.handle()]), &["pairs", "needs 2, not 1"]);
    assert_eq!(floats(&variable.read()), [1.0]);
    assert_fails(rig.context.function("broken", &Module::new("func.func @main(")), &["<program>"]);
}
