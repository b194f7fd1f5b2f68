// passes: --verify-stablehlo
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = mhlo.negate %x : tensor<f32>
  // error below
  %1 = "mhlo.xla.rng_get_and_update_state"() {delta = 1 : i64} : () -> tensor<2xui64>
  return %0 : tensor<f32>
}
