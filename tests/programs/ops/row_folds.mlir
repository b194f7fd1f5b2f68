// Enough rows that their totals wait in scratch memory for the arithmetic that follows.
func.func @activation_of_a_matrix_times_a_vector() {
  %row = stablehlo.iota dim = 0 : tensor<203x37xf32>
  %matrix = stablehlo.optimization_barrier %row : tensor<203x37xf32>
  %vector = stablehlo.constant dense<0.0009765625> : tensor<37xf32>
  %totals = stablehlo.dot_general %matrix, %vector, contracting_dims = [1] x [0]
    : (tensor<203x37xf32>, tensor<37xf32>) -> tensor<203xf32>
  %found = stablehlo.exponential %totals : tensor<203xf32>

  %count = stablehlo.iota dim = 0 : tensor<203xf32>
  %step = stablehlo.constant dense<0.0361328125> : tensor<203xf32>
  %exact = stablehlo.multiply %count, %step : tensor<203xf32>
  %expected = stablehlo.exponential %exact : tensor<203xf32>
  check.expect_eq %found, %expected : tensor<203xf32>
  return
}

// -----

// Three output features, with the sum along the lanes. Feature f weighs tap t by t + f.
func.func @convolution_to_few_features() {
  %image = stablehlo.constant dense<1.0> : tensor<1x5x24xf32>
  %tap = stablehlo.iota dim = 0 : tensor<3x24x3xf32>
  %feature = stablehlo.iota dim = 2 : tensor<3x24x3xf32>
  %weights = stablehlo.add %tap, %feature : tensor<3x24x3xf32>
  %found = stablehlo.convolution(%image, %weights) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
    window = {pad = [[1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x5x24xf32>, tensor<3x24x3xf32>) -> tensor<1x5x3xf32>
  check.expect_eq_const %found, dense<[[[72.0, 120.0, 168.0], [72.0, 144.0, 216.0],
    [72.0, 144.0, 216.0], [72.0, 144.0, 216.0], [24.0, 72.0, 120.0]]]> : tensor<1x5x3xf32>
  return
}
