// passes: --verify-stablehlo
func.func @main(%x: tensor<2x3xf32> {mhlo.is_same_data_across_replicas}, %token: !mhlo.token) -> tensor<3x2xf32> {
  %zero = mhlo.constant dense<0.0> : tensor<f32>
  %0 = "mhlo.transpose"(%x) <{permutation = dense<[1, 0]> : tensor<2xi64>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "mhlo.dot_general"(%0, %x) <{dot_dimension_numbers = #mhlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>,
    precision_config = [#mhlo<precision DEFAULT>, #mhlo<precision HIGHEST>]}> : (tensor<3x2xf32>, tensor<2x3xf32>) -> tensor<3x3xf32>
  %2 = "mhlo.slice"(%1) {start_indices = dense<0> : tensor<2xi64>, limit_indices = dense<[3, 2]> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
    : (tensor<3x3xf32>) -> tensor<3x2xf32>
  %3 = mhlo.reduce(%2 init: %zero) applies mhlo.add across dimensions = [0, 1] : (tensor<3x2xf32>, tensor<f32>) -> tensor<f32>
  %4 = "mhlo.broadcast_in_dim"(%3) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<f32>) -> tensor<3x2xf32>
  %5 = mhlo.copy %4 : tensor<3x2xf32>
  %shape = mhlo.constant dense<2> : tensor<1xi64>
  %6 = "mhlo.rng"(%zero, %3, %shape) <{rng_distribution = #mhlo.rng_distribution<NORMAL>}> : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<2xf32>
  return %5 : tensor<3x2xf32>
}
