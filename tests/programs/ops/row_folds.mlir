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

// -----

// Larger than any second-level cache, so that it is read in order: by rows, and by slabs of rows.
func.func @large_matrix_and_vector() {
  %row = stablehlo.iota dim = 0 : tensor<1200x1001xf32>
  %column = stablehlo.iota dim = 1 : tensor<1200x1001xf32>
  %sum = stablehlo.add %row, %column : tensor<1200x1001xf32>
  %matrix = stablehlo.optimization_barrier %sum : tensor<1200x1001xf32>

  %right = stablehlo.constant dense<1.0> : tensor<1001xf32>
  %across = stablehlo.dot_general %matrix, %right, contracting_dims = [1] x [0]
    : (tensor<1200x1001xf32>, tensor<1001xf32>) -> tensor<1200xf32>
  %rows = stablehlo.iota dim = 0 : tensor<1200xf32>
  %middle_column = stablehlo.constant dense<500.0> : tensor<1200xf32>
  %width = stablehlo.constant dense<1001.0> : tensor<1200xf32>
  %row_mean = stablehlo.add %rows, %middle_column : tensor<1200xf32>
  %row_sums = stablehlo.multiply %row_mean, %width : tensor<1200xf32>
  check.expect_eq %across, %row_sums : tensor<1200xf32>

  // Only row 700 counts.
  %chosen = stablehlo.constant dense<700.0> : tensor<1200xf32>
  %is_chosen = stablehlo.compare EQ, %rows, %chosen : (tensor<1200xf32>, tensor<1200xf32>) -> tensor<1200xi1>
  %weights = stablehlo.convert %is_chosen : (tensor<1200xi1>) -> tensor<1200xf32>
  %left = stablehlo.optimization_barrier %weights : tensor<1200xf32>
  %down = stablehlo.dot_general %left, %matrix, contracting_dims = [0] x [0]
    : (tensor<1200xf32>, tensor<1200x1001xf32>) -> tensor<1001xf32>
  %columns = stablehlo.iota dim = 0 : tensor<1001xf32>
  %first = stablehlo.constant dense<700.0> : tensor<1001xf32>
  %picked = stablehlo.add %columns, %first : tensor<1001xf32>
  check.expect_eq %down, %picked : tensor<1001xf32>
  return
}

// -----

// Each of a few rows is computed once and kept, for a sum with every row of the weights.
func.func @few_kept_rows() {
  %row = stablehlo.iota dim = 0 : tensor<3x64xf32>
  %squares = stablehlo.multiply %row, %row : tensor<3x64xf32>
  %ones = stablehlo.constant dense<1.0> : tensor<200x64xf32>
  %x, %weights = stablehlo.optimization_barrier %squares, %ones : tensor<3x64xf32>, tensor<200x64xf32>
  %roots = stablehlo.sqrt %x : tensor<3x64xf32>
  %left = stablehlo.broadcast_in_dim %roots, dims = [0, 2] : (tensor<3x64xf32>) -> tensor<3x200x64xf32>
  %right = stablehlo.broadcast_in_dim %weights, dims = [1, 2] : (tensor<200x64xf32>) -> tensor<3x200x64xf32>
  %products = stablehlo.multiply %left, %right : tensor<3x200x64xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %found = stablehlo.reduce(%products init: %zero) applies stablehlo.add across dimensions = [2]
    : (tensor<3x200x64xf32>, tensor<f32>) -> tensor<3x200xf32>
  %sums = stablehlo.constant dense<[0.0, 64.0, 128.0]> : tensor<3xf32>
  %expected = stablehlo.broadcast_in_dim %sums, dims = [0] : (tensor<3xf32>) -> tensor<3x200xf32>
  check.expect_eq %found, %expected : tensor<3x200xf32>
  return
}

// -----

// Many tasks, and a bias whose second part starts in the middle of a task's totals.
func.func @activation_with_a_bias_in_two_parts() {
  %row = stablehlo.iota dim = 0 : tensor<4000x100xf32>
  %matrix = stablehlo.optimization_barrier %row : tensor<4000x100xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %totals = stablehlo.reduce(%matrix init: %zero) applies stablehlo.add across dimensions = [1]
    : (tensor<4000x100xf32>, tensor<f32>) -> tensor<4000xf32>
  %count = stablehlo.iota dim = 0 : tensor<4000xf32>
  %step = stablehlo.constant dense<-100.0> : tensor<4000xf32>
  %opposite = stablehlo.multiply %count, %step : tensor<4000xf32>
  %front = stablehlo.slice %opposite [0:1001] : (tensor<4000xf32>) -> tensor<1001xf32>
  %back = stablehlo.slice %opposite [1001:4000] : (tensor<4000xf32>) -> tensor<2999xf32>
  %parts:2 = stablehlo.optimization_barrier %front, %back : tensor<1001xf32>, tensor<2999xf32>
  %bias = stablehlo.concatenate %parts#0, %parts#1, dim = 0
    : (tensor<1001xf32>, tensor<2999xf32>) -> tensor<4000xf32>
  %biased = stablehlo.add %totals, %bias : tensor<4000xf32>
  %found = stablehlo.exponential %biased : tensor<4000xf32>
  check.expect_eq_const %found, dense<1.0> : tensor<4000xf32>
  return
}
