// Ops that take or give shapes as values. The expected values are worked out with NumPy.

// Shape operands that arithmetic on constants gives.
func.func private @subject(%x: tensor<2x3xi32>) -> (tensor<4x4xi32>) {
  %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<2x3xi32>) -> tensor<i32>
  %one = stablehlo.reshape %rows : (tensor<i32>) -> tensor<1xi32>
  %low = stablehlo.concatenate %one, %one, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %high = stablehlo.constant dense<[0, -1]> : tensor<2xi32>
  %none = stablehlo.subtract %low, %low : tensor<2xi32>
  %y = stablehlo.dynamic_pad %x, %rows, %low, %high, %none
      : (tensor<2x3xi32>, tensor<i32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<4x4xi32>
  return %y : tensor<4x4xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[[0, 9, 6], [-9, -5, 6]]> : tensor<2x3xi32>
  %result = call @subject(%x)
      : (tensor<2x3xi32>) -> (tensor<4x4xi32>)
  check.expect_eq_const %result, dense<[[2, 2, 2, 2], [2, 2, 2, 2], [2, 2, 0, 9],
      [2, 2, -9, -5]]> : tensor<4x4xi32>
  return
}

// -----

// Shape operands of type `index`.
func.func private @subject(%x: tensor<2x3xi32>, %v: tensor<2xi32>) -> (tensor<3x2xi32>, tensor<3x2xi32>, tensor<3x2xi32>) {
  %shape = arith.constant dense<[3, 2]> : tensor<2xindex>
  %y = stablehlo.dynamic_reshape %x, %shape : (tensor<2x3xi32>, tensor<2xindex>) -> tensor<3x2xi32>
  %i = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<2xindex>) -> tensor<3x2xi32>
  %b = stablehlo.dynamic_broadcast_in_dim %v, %shape, dims = [1] : (tensor<2xi32>, tensor<2xindex>) -> tensor<3x2xi32>
  return %y, %i, %b : tensor<3x2xi32>, tensor<3x2xi32>, tensor<3x2xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[[-7, -2, -1], [0, -6, -2]]> : tensor<2x3xi32>
  %v = stablehlo.constant dense<[-5, -4]> : tensor<2xi32>
  %result0, %result1, %result2 = call @subject(%x, %v)
      : (tensor<2x3xi32>, tensor<2xi32>) -> (tensor<3x2xi32>, tensor<3x2xi32>, tensor<3x2xi32>)
  check.expect_eq_const %result0, dense<[[-7, -2], [-1, 0], [-6, -2]]> : tensor<3x2xi32>
  check.expect_eq_const %result1, dense<[[0, 0], [1, 1], [2, 2]]> : tensor<3x2xi32>
  check.expect_eq_const %result2, dense<[[-5, -4], [-5, -4], [-5, -4]]> : tensor<3x2xi32>
  return
}

// -----

// A slice of known size at a start that varies.
func.func private @subject(%x: tensor<8xi32>, %start: tensor<1xi32>) -> (tensor<3xi32>) {
  %size = stablehlo.constant dense<5> : tensor<1xi32>
  %stride = stablehlo.constant dense<2> : tensor<1xi32>
  %limit = stablehlo.add %start, %size : tensor<1xi32>
  %y = stablehlo.real_dynamic_slice %x, %start, %limit, %stride
      : (tensor<8xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[-3, -1, -9, -7, 1, 6, 6, -2]> : tensor<8xi32>
  %start = stablehlo.constant dense<[2]> : tensor<1xi32>
  %result = call @subject(%x, %start)
      : (tensor<8xi32>, tensor<1xi32>) -> (tensor<3xi32>)
  check.expect_eq_const %result, dense<[-9, 1, 6]> : tensor<3xi32>
  return
}

// -----

// A gather and a convolution whose attributes are operands.
func.func private @subject(%x: tensor<1x4x1xf32>, %w: tensor<2x1x1xf32>, %at: tensor<1xi32>) -> (tensor<2xf32>, tensor<1x4x1xf32>) {
  %sizes = stablehlo.constant dense<[1, 2, 1]> : tensor<3xi32>
  %y = "stablehlo.dynamic_gather"(%x, %at, %sizes) {dimension_numbers = #stablehlo.gather<
      offset_dims = [0], collapsed_slice_dims = [0, 2], start_index_map = [1], index_vector_dim = 0>}
      : (tensor<1x4x1xf32>, tensor<1xi32>, tensor<3xi32>) -> tensor<2xf32>
  %padding = stablehlo.constant dense<[[1, 0]]> : tensor<1x2xi32>
  %z = "stablehlo.dynamic_conv"(%x, %w, %padding) {
      dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
      batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x4x1xf32>, tensor<2x1x1xf32>, tensor<1x2xi32>) -> tensor<1x4x1xf32>
  return %y, %z : tensor<2xf32>, tensor<1x4x1xf32>
}

func.func @main() {
  %x = stablehlo.constant dense<[[[1.0], [5.0], [-9.0], [-8.0]]]> : tensor<1x4x1xf32>
  %w = stablehlo.constant dense<[[[8.0]], [[4.0]]]> : tensor<2x1x1xf32>
  %at = stablehlo.constant dense<[1]> : tensor<1xi32>
  %result0, %result1 = call @subject(%x, %w, %at)
      : (tensor<1x4x1xf32>, tensor<2x1x1xf32>, tensor<1xi32>) -> (tensor<2xf32>, tensor<1x4x1xf32>)
  check.expect_eq_const %result0, dense<[5.0, -9.0]> : tensor<2xf32>
  check.expect_eq_const %result1, dense<[[[4.0], [28.0], [4.0], [-104.0]]]> : tensor<1x4x1xf32>
  return
}
