// passes:
func.func @main() {
  %0 = stablehlo.constant {note} dense<[1.0, 2.5]> : tensor<2xf32>
  %1 = stablehlo.constant() <{value = dense<3> : tensor<2xi8>}> : () -> tensor<2x!quant.uniform<i8:f32, 0.5:1>>
  // A byte for each boolean, as JAX writes, and a bit for each, as MLIR 22 does.
  %2 = stablehlo.constant dense<"0x010000010000000001"> : tensor<9xi1>
  %3 = stablehlo.constant dense<"0x0901"> : tensor<9xi1>
  %4 = chlo.constant dense<> : tensor<0xi4>
  %5 = stablehlo.iota dim = 1 : tensor<2x3xui8>
  check.expect_eq %2, %3 : tensor<9xi1>
  check.expect_eq_const %0, dense<1.0> : tensor<2xf32>
  check.expect_almost_eq %0, %0, tolerance = 0.25 : tensor<2xf32>
  check.expect_almost_eq_const %0, dense<1.0> : tensor<2xf32>, tolerance = 2.0
  check.expect_close %0, %0, max_ulp_difference = 3, min_ulp_difference = 1 : tensor<2xf32>, tensor<2xf32>
  %6 = interpreter.probe %0, probe_id = "first" : tensor<2xf32>
  check.expect_serialized_eq %0, probe_id = "first", iter = 0 : tensor<2xf32>
  interpreter.print %6 : tensor<2xf32>
  return
}
