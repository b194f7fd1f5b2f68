// Dots, convolutions and their kin.
// The expected values are those of XLA's CPU backend (jaxlib 0.10.2).
// Where it lacks the op, they are NumPy's.

// Batch and contracted axes in any order, into a wider type.
func.func @main() {
  %x = stablehlo.constant dense<[[[-84, 77, 57], [-72, -56, 48]], [[-20, -29, -11],
      [-88, 94, -6]]]> : tensor<2x2x3xi8>
  %w = stablehlo.constant dense<[[[[6, -7], [4, 1]], [[4, -2], [9, -1]]], [[[3, 7], [8, 2]],
      [[-3, -9], [7, -8]]], [[[9, -2], [5, -5]], [[-9, -8], [7, -7]]]]> : tensor<3x2x2x2xi8>
  %y = stablehlo.dot_general %x, %w, batching_dims = [1] x [2], contracting_dims = [2, 0] x [0, 3]
      : (tensor<2x2x3xi8>, tensor<3x2x2x2xi8>) -> tensor<2x2xi32>
  check.expect_eq_const %y, dense<[[199, -691], [-366, -1326]]> : tensor<2x2xi32>
  return
}

// -----

// `dot` of a matrix and a vector, and of nothing.
func.func @main() {
  %x = stablehlo.constant dense<[[-5.0, -6.0, 7.0], [9.0, -8.0, 2.0]]> : tensor<2x3xf32>
  %v = stablehlo.constant dense<[2.0, 3.0, -5.0]> : tensor<3xf32>
  %none = stablehlo.constant dense<> : tensor<0xf32>
  %y = stablehlo.dot %x, %v : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  %z = stablehlo.dot %none, %none : (tensor<0xf32>, tensor<0xf32>) -> tensor<f32>
  check.expect_eq_const %y, dense<[-63.0, -16.0]> : tensor<2xf32>
  check.expect_eq_const %z, dense<0.0> : tensor<f32>
  return
}

// -----

// Transposes before and after.
func.func @main() {
  %x = stablehlo.constant dense<[[4.0, -9.0], [-1.0, -2.0], [-2.0, -8.0]]> : tensor<3x2xf32>
  %w = stablehlo.constant dense<[[-2.0, -7.0, -5.0, -4.0], [-2.0, 9.0, 3.0, 4.0],
      [-9.0, 9.0, -2.0, 6.0]]> : tensor<3x4xf32>
  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %p = stablehlo.dot_general %t, %w, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %y = stablehlo.transpose %p, dims = [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  check.expect_eq_const %y, dense<[[12.0, 94.0], [-55.0, -27.0], [-19.0, 55.0],
      [-32.0, -20.0]]> : tensor<4x2xf32>
  return
}

// -----

// An algorithm rounds the factors.
func.func @main() {
  %x = stablehlo.constant dense<[256.5, 3.0]> : tensor<2xf32>
  %y = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = bf16,
      rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1,
      rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false>
      : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
  check.expect_eq_const %y, dense<65545.0> : tensor<f32>
  return
}

// -----

// Einstein sums: a batch, a diagonal, a sum and an ellipsis.
func.func @main() {
  %x = stablehlo.constant dense<[[[0, -8, -8], [4, -3, -3], [-8, -8, 8]], [[9, -3, 2],
      [9, -6, -7], [-6, -9, 1]]]> : tensor<2x3x3xi32>
  %w = stablehlo.constant dense<[[-9, -8], [-4, -9], [-4, 5]]> : tensor<3x2xi32>
  %y = "stablehlo.einsum"(%x, %w) {einsum_config = "bij,jb->ib"} : (tensor<2x3x3xi32>, tensor<3x2xi32>) -> tensor<3x2xi32>
  %z = "stablehlo.einsum"(%x, %w) {einsum_config = "bii,jk->kb"} : (tensor<2x3x3xi32>, tensor<3x2xi32>) -> tensor<2x2xi32>
  %u = "stablehlo.unary_einsum"(%x) {einsum_config = "i...j->j..."} : (tensor<2x3x3xi32>) -> tensor<3x3xi32>
  check.expect_eq_const %y, dense<[[64, -35], [-12, -53], [72, 134]]> : tensor<3x2xi32>
  check.expect_eq_const %z, dense<[[-85, -68], [-60, -48]]> : tensor<2x2xi32>
  check.expect_eq_const %u, dense<[[9, 13, -14], [-11, -9, -17], [-6, -10, 9]]> : tensor<3x3xi32>
  return
}

// -----

// Features first, in groups, with strides and padding.
func.func @main() {
  %x = stablehlo.constant dense<[[[[-1.0, 2.0, 3.0], [7.0, -9.0, -9.0], [0.0, 5.0, -6.0]],
      [[-5.0, -9.0, 4.0], [-3.0, 1.0, -9.0], [-1.0, -8.0, -3.0]], [[-8.0, -2.0, 4.0],
      [-6.0, 6.0, -7.0], [6.0, -9.0, 9.0]], [[-1.0, -7.0, -9.0], [8.0, 5.0, 0.0],
      [-1.0, 5.0, 9.0]]]]> : tensor<1x4x3x3xf32>
  %w = stablehlo.constant dense<[[[[-5.0, 0.0], [-9.0, 1.0]], [[-8.0, -3.0], [-4.0, 2.0]]],
      [[[-2.0, -8.0], [0.0, -2.0]], [[-4.0, -3.0], [1.0, -2.0]]]]> : tensor<2x2x2x2xf32>
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [2, 1], pad = [[1, 0], [0, -1]]}
      {batch_group_count = 1 : i64, feature_group_count = 2 : i64}
      : (tensor<1x4x3x3xf32>, tensor<2x2x2x2xf32>) -> tensor<1x2x2x1xf32>
  check.expect_eq_const %y, dense<[[[[13.0], [-21.0]], [[17.0], [-76.0]]]]> : tensor<1x2x2x1xf32>
  return
}

// -----

// Both dilations, a reversed window and batch groups.
func.func @main() {
  %x = stablehlo.constant dense<[[[-4.0], [-3.0], [-5.0]], [[-7.0], [1.0],
      [-9.0]]]> : tensor<2x3x1xf32>
  %w = stablehlo.constant dense<[[[7.0, -6.0]], [[5.0, 3.0]]]> : tensor<2x1x2xf32>
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[f, 0, b],
      window = {pad = [[1, 1]], lhs_dilate = [2], rhs_dilate = [3], reverse = [true]}
      {batch_group_count = 2 : i64, feature_group_count = 1 : i64}
      : (tensor<2x3x1xf32>, tensor<2x1x2xf32>) -> tensor<2x4x1xf32>
  check.expect_eq_const %y, dense<[[[-21.0], [-20.0], [-35.0], [-15.0]], [[-6.0], [-21.0], [54.0],
      [3.0]]]> : tensor<2x4x1xf32>
  return
}

// -----

// Ragged rows: one group is empty, and the last row is in none.
func.func @main() {
  %x = stablehlo.constant dense<[[7.0, -4.0], [8.0, 1.0], [2.0, 5.0],
      [-8.0, -1.0]]> : tensor<4x2xf32>
  %w = stablehlo.constant dense<[[[-5.0, -2.0], [-9.0, 6.0]], [[-8.0, -2.0], [-8.0, 5.0]],
      [[4.0, 2.0], [-5.0, 3.0]]]> : tensor<3x2x2xf32>
  %sizes = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  %y = "chlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
      lhs_batching_dimensions = [], rhs_batching_dimensions = [],
      lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
      lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}
      : (tensor<4x2xf32>, tensor<3x2x2xf32>, tensor<3xi32>) -> tensor<4x2xf32>
  check.expect_eq_const %y, dense<[[1.0, -38.0], [27.0, 19.0], [-17.0, 19.0],
      [0.0, 0.0]]> : tensor<4x2xf32>
  return
}

// -----

// A ragged contraction, whose groups differ along the batch.
func.func @main() {
  %x = stablehlo.constant dense<[[[9.0, -4.0, -6.0]], [[3.0, 0.0, -6.0]]]> : tensor<2x1x3xf32>
  %w = stablehlo.constant dense<[[[-4.0, -8.0], [3.0, 0.0], [2.0, -9.0]], [[6.0, -1.0],
      [-3.0, 8.0], [9.0, -9.0]]]> : tensor<2x3x2xf32>
  %sizes = stablehlo.constant dense<[[1, 2], [2, 1]]> : tensor<2x2xi32>
  %y = "chlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
      lhs_batching_dimensions = [0], rhs_batching_dimensions = [0],
      lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [1],
      lhs_ragged_dimensions = [2], rhs_group_dimensions = []>}
      : (tensor<2x1x3xf32>, tensor<2x3x2xf32>, tensor<2x2xi32>) -> tensor<2x2x1x2xf32>
  check.expect_eq_const %y, dense<[[[[-36.0, -72.0]], [[18.0, -3.0]]], [[[-24.0, 54.0]],
      [[-54.0, 54.0]]]]> : tensor<2x2x1x2xf32>
  return
}

// -----

// The factors hold the summed axes in opposite orders, with the smaller on either side.
func.func private @subject(%x: tensor<2x4x4x8xi32>, %w: tensor<8x2x4xi32>) -> (tensor<2x4xi32>, tensor<2x4xi32>) {
  %0 = stablehlo.dot_general %x, %w, batching_dims = [0] x [1], contracting_dims = [2, 3] x [2, 0] : (tensor<2x4x4x8xi32>, tensor<8x2x4xi32>) -> tensor<2x4xi32>
  %1 = stablehlo.dot_general %w, %x, batching_dims = [1] x [0], contracting_dims = [0, 2] x [3, 2] : (tensor<8x2x4xi32>, tensor<2x4x4x8xi32>) -> tensor<2x4xi32>
  return %0, %1 : tensor<2x4xi32>, tensor<2x4xi32>
}

func.func @main() {
  %counting = stablehlo.iota dim = 0 : tensor<256xi32>
  %x = stablehlo.reshape %counting : (tensor<256xi32>) -> tensor<2x4x4x8xi32>
  %w = stablehlo.constant dense<[[[0, 1, 4, 2], [2, 4, 1, 0]], [[1, 4, 2, 2], [4, 1, 0, 1]], [[4, 2, 2, 4], [1, 0, 1, 4]], [[2, 2, 4, 1], [0, 1, 4, 2]], [[2, 4, 1, 0], [1, 4, 2, 2]], [[4, 1, 0, 1], [4, 2, 2, 4]], [[1, 0, 1, 4], [2, 2, 4, 1]], [[0, 1, 4, 2], [2, 4, 1, 0]]]> : tensor<8x2x4xi32>
  %right, %left = call @subject(%x, %w) : (tensor<2x4x4x8xi32>, tensor<8x2x4xi32>) -> (tensor<2x4xi32>, tensor<2x4xi32>)
  check.expect_eq_const %right, dense<[[995, 3011, 5027, 7043], [9022, 11038, 13054, 15070]]> : tensor<2x4xi32>
  check.expect_eq_const %left, dense<[[995, 3011, 5027, 7043], [9022, 11038, 13054, 15070]]> : tensor<2x4xi32>
  return
}
