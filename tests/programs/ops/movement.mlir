// Ops that move elements.
// Unless a case's comment settles them, the expected values are XLA's (jaxlib 0.10.2, CPU).

// Broadcasts, with a permutation and a stretched axis.
func.func @main() {
  %x = stablehlo.constant dense<[[-4], [2], [3]]> : tensor<3x1xi32>
  %y = stablehlo.broadcast_in_dim %x, dims = [2, 0] : (tensor<3x1xi32>) -> tensor<2x2x3xi32>
  %z = stablehlo.broadcast %x, sizes = [2] : (tensor<3x1xi32>) -> tensor<2x3x1xi32>
  check.expect_eq_const %y, dense<[[[-4, 2, 3], [-4, 2, 3]], [[-4, 2, 3],
      [-4, 2, 3]]]> : tensor<2x2x3xi32>
  check.expect_eq_const %z, dense<[[[-4], [2], [3]], [[-4], [2], [3]]]> : tensor<2x3x1xi32>
  return
}

// -----

// Transpose, reshape, reverse and a strided slice, one after the other.
func.func @main() {
  %x = stablehlo.constant dense<[[[-1, 0, 2, -4], [6, -9, 7, -8], [3, -2, 4, -3]], [[9, -4, 9, 2],
      [1, 5, 9, -5], [0, 8, -9, 4]]]> : tensor<2x3x4xi32>
  %t = stablehlo.transpose %x, dims = [2, 0, 1] : (tensor<2x3x4xi32>) -> tensor<4x2x3xi32>
  %r = stablehlo.reshape %t : (tensor<4x2x3xi32>) -> tensor<4x6xi32>
  %v = stablehlo.reverse %r, dims = [1] : tensor<4x6xi32>
  %y = stablehlo.slice %v [1:4:2, 0:6:2] : (tensor<4x6xi32>) -> tensor<2x3xi32>
  check.expect_eq_const %y, dense<[[8, -4, -9], [4, 2, -8]]> : tensor<2x3xi32>
  return
}

// -----

// A negative edge crops the padded array.
func.func @main() {
  %x = stablehlo.constant dense<[[0, 0, -2], [-8, -9, 8]]> : tensor<2x3xi32>
  %fill = stablehlo.constant dense<77> : tensor<i32>
  %y = stablehlo.pad %x, %fill, low = [-1, 2], high = [1, -2], interior = [1, 2]
      : (tensor<2x3xi32>, tensor<i32>) -> tensor<3x7xi32>
  check.expect_eq_const %y, dense<[[77, 77, 77, 77, 77, 77, 77], [77, 77, -8, 77, 77, -9, 77],
      [77, 77, 77, 77, 77, 77, 77]]> : tensor<3x7xi32>
  return
}

// -----

// Padding an empty array gives only fill.
func.func @main() {
  %x = stablehlo.constant dense<> : tensor<0x2xi32>
  %fill = stablehlo.constant dense<7> : tensor<i32>
  %y = stablehlo.pad %x, %fill, low = [1, 0], high = [2, 1], interior = [1, 0]
      : (tensor<0x2xi32>, tensor<i32>) -> tensor<3x3xi32>
  check.expect_eq_const %y, dense<[[7, 7, 7], [7, 7, 7], [7, 7, 7]]> : tensor<3x3xi32>
  return
}

// -----

// Concatenation, with an empty part and an iota.
func.func @main() {
  %x = stablehlo.constant dense<[[-1, 4], [6, 1]]> : tensor<2x2xi32>
  %none = stablehlo.constant dense<> : tensor<2x0xi32>
  %i = stablehlo.iota dim = 1 : tensor<2x3xi32>
  %y = stablehlo.concatenate %x, %none, %i, dim = 1 : (tensor<2x2xi32>, tensor<2x0xi32>, tensor<2x3xi32>) -> tensor<2x5xi32>
  check.expect_eq_const %y, dense<[[-1, 4, 0, 1, 2], [6, 1, 0, 1, 2]]> : tensor<2x5xi32>
  return
}

// -----

// Dynamic starts are clamped, so that the slice fits.
func.func @main() {
  %x = stablehlo.constant dense<[[-1, -2, -6, -3], [8, -6, -5, 8], [2, 3, 7, 4]]> : tensor<3x4xi32>
  %i = stablehlo.constant dense<-5> : tensor<i32>
  %j = stablehlo.constant dense<9> : tensor<i32>
  %y = stablehlo.dynamic_slice %x, %i, %j, sizes = [2, 2] : (tensor<3x4xi32>, tensor<i32>, tensor<i32>) -> tensor<2x2xi32>
  %z = stablehlo.dynamic_update_slice %x, %y, %j, %i : (tensor<3x4xi32>, tensor<2x2xi32>, tensor<i32>, tensor<i32>) -> tensor<3x4xi32>
  check.expect_eq_const %y, dense<[[-6, -3], [-5, 8]]> : tensor<2x2xi32>
  check.expect_eq_const %z, dense<[[-1, -2, -6, -3], [-6, -3, -5, 8],
      [-5, 8, 7, 4]]> : tensor<3x4xi32>
  return
}

// -----

// Bitcasts between widths put the low bits first.
func.func @main() {
  %x = stablehlo.constant dense<[1.1, -2.7]> : tensor<2xf32>
  %bytes = stablehlo.bitcast_convert %x : (tensor<2xf32>) -> tensor<2x4xi8>
  %word = stablehlo.bitcast_convert %x : (tensor<2xf32>) -> tensor<ui64>
  %back = stablehlo.bitcast_convert %bytes : (tensor<2x4xi8>) -> tensor<2xf32>
  check.expect_eq_const %bytes, dense<[[-51, -52, -116, 63], [-51, -52, 44, -64]]> : tensor<2x4xi8>
  check.expect_eq_const %word, dense<13847668136163986637> : tensor<ui64>
  check.expect_eq_const %back, dense<[1.1, -2.7]> : tensor<2xf32>
  return
}
