// Rewrites that look right and are not, beside those that are.

// Adding zero turns -0 into +0, and multiplying by zero keeps a NaN.
func.func private @subject(%x: tensor<2xf32>) -> (tensor<1xi32>, tensor<2xi1>) {
  %zero = stablehlo.constant dense<0.0> : tensor<2xf32>
  %sum = stablehlo.add %x, %zero : tensor<2xf32>
  %bits = stablehlo.bitcast_convert %sum : (tensor<2xf32>) -> tensor<2xi32>
  %sign = stablehlo.slice %bits [0:1] : (tensor<2xi32>) -> tensor<1xi32>
  %product = stablehlo.multiply %x, %zero : tensor<2xf32>
  %finite = stablehlo.is_finite %product : (tensor<2xf32>) -> tensor<2xi1>
  return %sign, %finite : tensor<1xi32>, tensor<2xi1>
}

func.func @main() {
  %x = stablehlo.constant dense<[-0.0, 0x7F800000]> : tensor<2xf32>
  %result0, %result1 = call @subject(%x)
      : (tensor<2xf32>) -> (tensor<1xi32>, tensor<2xi1>)
  check.expect_eq_const %result0, dense<[0]> : tensor<1xi32>
  check.expect_eq_const %result1, dense<[true, false]> : tensor<2xi1>
  return
}

// -----

// Only a power of two has an exact reciprocal.
func.func private @subject(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %eight = stablehlo.constant dense<8.0> : tensor<2xf32>
  %three = stablehlo.constant dense<3.0> : tensor<2xf32>
  %y = stablehlo.divide %x, %eight : tensor<2xf32>
  %z = stablehlo.divide %x, %three : tensor<2xf32>
  return %y, %z : tensor<2xf32>, tensor<2xf32>
}

func.func @main() {
  %x = stablehlo.constant dense<[5.0, 7.0]> : tensor<2xf32>
  %result0, %result1 = call @subject(%x)
      : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  check.expect_eq_const %result0, dense<[0.625, 0.875]> : tensor<2xf32>
  check.expect_eq_const %result1, dense<[1.6666666, 2.3333333]> : tensor<2xf32>
  return
}

// -----

// A conversion that loses values is not skipped, and a sum that wraps has no range.
func.func private @subject(%x: tensor<3xi32>) -> (tensor<3xi64>, tensor<2xi1>) {
  %narrow = stablehlo.convert %x : (tensor<3xi32>) -> tensor<3xi8>
  %y = stablehlo.convert %narrow : (tensor<3xi8>) -> tensor<3xi64>
  %i = stablehlo.iota dim = 0 : tensor<200xi8>
  %zero = stablehlo.constant dense<0> : tensor<200xi8>
  %negative = stablehlo.compare LT, %i, %zero : (tensor<200xi8>, tensor<200xi8>) -> tensor<200xi1>
  %z = stablehlo.slice %negative [127:129] : (tensor<200xi1>) -> tensor<2xi1>
  return %y, %z : tensor<3xi64>, tensor<2xi1>
}

func.func @main() {
  %x = stablehlo.constant dense<[1, 200, 256]> : tensor<3xi32>
  %result0, %result1 = call @subject(%x)
      : (tensor<3xi32>) -> (tensor<3xi64>, tensor<2xi1>)
  check.expect_eq_const %result0, dense<[1, -56, 0]> : tensor<3xi64>
  check.expect_eq_const %result1, dense<[false, true]> : tensor<2xi1>
  return
}

// -----

// Constants fold as the kernels compute.
func.func private @subject(%x: tensor<16xi8>) -> (tensor<16xi8>) {
  %a = stablehlo.constant dense<[-128, -7, 7, 100]> : tensor<4xi8>
  %b = stablehlo.constant dense<[-1, 2, 0, 3]> : tensor<4xi8>
  %quotient = stablehlo.divide %a, %b : tensor<4xi8>
  %product = stablehlo.multiply %a, %b : tensor<4xi8>
  %two = stablehlo.constant dense<2> : tensor<4xi8>
  %logical = stablehlo.shift_right_logical %a, %two : tensor<4xi8>
  %arithmetic = stablehlo.shift_right_arithmetic %a, %two : tensor<4xi8>
  %all = stablehlo.concatenate %quotient, %product, %logical, %arithmetic, dim = 0
      : (tensor<4xi8>, tensor<4xi8>, tensor<4xi8>, tensor<4xi8>) -> tensor<16xi8>
  %y = stablehlo.add %all, %x : tensor<16xi8>
  return %y : tensor<16xi8>
}

func.func @main() {
  %x = stablehlo.constant dense<[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<16xi8>
  %result = call @subject(%x)
      : (tensor<16xi8>) -> (tensor<16xi8>)
  check.expect_eq_const %result, dense<[-128, -3, -1, 33, -128, -14, 0, 44, 32, 62, 1, 25, -32,
      -2, 1, 25]> : tensor<16xi8>
  return
}

// -----

// Slices of a concatenation, a padding and a broadcast.
func.func private @subject(%x: tensor<5xi32>) -> (tensor<2xi32>, tensor<3xi32>, tensor<2x2xi32>) {
  %fill = stablehlo.constant dense<0> : tensor<i32>
  %padded = stablehlo.pad %x, %fill, low = [2], high = [-1], interior = [0] : (tensor<5xi32>, tensor<i32>) -> tensor<6xi32>
  %joined = stablehlo.concatenate %padded, %x, dim = 0 : (tensor<6xi32>, tensor<5xi32>) -> tensor<11xi32>
  %inside = stablehlo.slice %joined [3:6:2] : (tensor<11xi32>) -> tensor<2xi32>
  %across = stablehlo.slice %joined [1:8:3] : (tensor<11xi32>) -> tensor<3xi32>
  %rows = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<5xi32>) -> tensor<3x5xi32>
  %columns = stablehlo.transpose %rows, dims = [1, 0] : (tensor<3x5xi32>) -> tensor<5x3xi32>
  %corner = stablehlo.slice %columns [3:5, 1:3] : (tensor<5x3xi32>) -> tensor<2x2xi32>
  return %inside, %across, %corner : tensor<2xi32>, tensor<3xi32>, tensor<2x2xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi32>
  %result0, %result1, %result2 = call @subject(%x)
      : (tensor<5xi32>) -> (tensor<2xi32>, tensor<3xi32>, tensor<2x2xi32>)
  check.expect_eq_const %result0, dense<[2, 4]> : tensor<2xi32>
  check.expect_eq_const %result1, dense<[0, 3, 2]> : tensor<3xi32>
  check.expect_eq_const %result2, dense<[[4, 4], [5, 5]]> : tensor<2x2xi32>
  return
}

// -----

// A window over a dilated array, which covers one element at a time.
func.func private @subject(%x: tensor<2x2xi32>) -> (tensor<5x6xi32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %dilated = stablehlo.pad %x, %zero, low = [1, 4], high = [2, 0], interior = [1, 2]
      : (tensor<2x2xi32>, tensor<i32>) -> tensor<6x8xi32>
  %y = "stablehlo.reduce_window"(%dilated, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2, 3>} : (tensor<6x8xi32>, tensor<i32>) -> tensor<5x6xi32>
  return %y : tensor<5x6xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %result = call @subject(%x)
      : (tensor<2x2xi32>) -> (tensor<5x6xi32>)
  check.expect_eq_const %result, dense<[[0, 0, 1, 1, 1, 2], [0, 0, 1, 1, 1, 2],
      [0, 0, 3, 3, 3, 4], [0, 0, 3, 3, 3, 4], [0, 0, 0, 0, 0, 0]]> : tensor<5x6xi32>
  return
}

// -----

// A transpose that swapping the factors only half undoes.
func.func @main() {
  %x = stablehlo.constant dense<[[[5.0, 8.0], [2.0, -1.0], [1.0, 9.0]], [[9.0, -4.0], [6.0, 1.0],
      [5.0, 0.0]]]> : tensor<2x3x2xf32>
  %w = stablehlo.constant dense<[[[1.0, 4.0, 9.0, 4.0], [-8.0, 5.0, 6.0, -1.0]],
      [[8.0, -1.0, -8.0, -7.0], [-8.0, -1.0, -2.0, 7.0]]]> : tensor<2x2x4xf32>
  %p = stablehlo.dot_general %x, %w, batching_dims = [0] x [0], contracting_dims = [2] x [1]
      : (tensor<2x3x2xf32>, tensor<2x2x4xf32>) -> tensor<2x3x4xf32>
  %y = stablehlo.transpose %p, dims = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  check.expect_eq_const %y, dense<[[[-59.0, 10.0, -71.0], [104.0, 40.0, 40.0]],
      [[60.0, 3.0, 49.0], [-5.0, -7.0, -5.0]], [[93.0, 12.0, 63.0], [-64.0, -50.0, -40.0]],
      [[12.0, 9.0, -5.0], [-91.0, -35.0, -35.0]]]> : tensor<4x2x3xf32>
  return
}
