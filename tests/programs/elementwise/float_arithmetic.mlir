func.func @add_rounds_to_bf16() {
  %x = stablehlo.constant dense<[256.0, 256.0, 0x7F80]> : tensor<3xbf16>
  %y = stablehlo.constant dense<[1.0, 3.0, 0xFF80]> : tensor<3xbf16>
  %found = "stablehlo.add"(%x, %y) : (tensor<3xbf16>, tensor<3xbf16>) -> tensor<3xbf16>
  %expected = stablehlo.constant dense<[256.0, 260.0, 0x7FC0]> : tensor<3xbf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<3xbf16>, tensor<3xbf16>
  return
}

// -----

func.func @subtract_keeps_subnormals() {
  %x = stablehlo.constant dense<[1.1754944e-38]> : tensor<1xf32>
  %y = stablehlo.constant dense<[1.0e-45]> : tensor<1xf32>
  %found = "stablehlo.subtract"(%x, %y) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %expected = stablehlo.constant dense<[1.1754942e-38]> : tensor<1xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<1xf32>, tensor<1xf32>
  return
}

// -----

func.func @multiply_rounds_to_f16() {
  %x = stablehlo.constant dense<[256.0, 0x0003]> : tensor<2xf16>
  %y = stablehlo.constant dense<[256.0, 0.5]> : tensor<2xf16>
  %found = "stablehlo.multiply"(%x, %y) : (tensor<2xf16>, tensor<2xf16>) -> tensor<2xf16>
  %expected = stablehlo.constant dense<[0x7C00, 0x0002]> : tensor<2xf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf16>, tensor<2xf16>
  return
}

// -----

func.func @divide() {
  %x = stablehlo.constant dense<[1.0, -1.0, 0.0, 1.0]> : tensor<4xf64>
  %y = stablehlo.constant dense<[4.0, 0.0, 0.0, 0x7FF0000000000000]> : tensor<4xf64>
  %found = "stablehlo.divide"(%x, %y) : (tensor<4xf64>, tensor<4xf64>) -> tensor<4xf64>
  %expected = stablehlo.constant dense<[
    0.25, 0xFFF0000000000000, 0x7FF8000000000000, 0.0
  ]> : tensor<4xf64>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<4xf64>, tensor<4xf64>
  return
}

// -----

func.func @remainder_is_exact() {
  %x = stablehlo.constant dense<[
    5.5, -5.5, 1.7e+308, 1.7e+308, 1.0, 1.0, 0x7FF0000000000000
  ]> : tensor<7xf64>
  %y = stablehlo.constant dense<[
    -2.0, 2.0, 3.0e-320, 0.7, 0x7FF0000000000000, 0.0, 1.0
  ]> : tensor<7xf64>
  %found = "stablehlo.remainder"(%x, %y) : (tensor<7xf64>, tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    1.5, -1.5, 8.577e-321, 0.5417368525155446, 1.0, 0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @maximum() {
  %x = stablehlo.constant dense<[0x7FC00000, 1.0, 2.0]> : tensor<3xf32>
  %y = stablehlo.constant dense<[1.0, 0x7FC00000, 3.0]> : tensor<3xf32>
  %found = "stablehlo.maximum"(%x, %y) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %expected = stablehlo.constant dense<[0x7FC00000, 0x7FC00000, 3.0]> : tensor<3xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

func.func @minimum() {
  %x = stablehlo.constant dense<[0x7FC00000, 1.0, 2.0]> : tensor<3xf32>
  %y = stablehlo.constant dense<[1.0, 0x7FC00000, 3.0]> : tensor<3xf32>
  %found = "stablehlo.minimum"(%x, %y) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %expected = stablehlo.constant dense<[0x7FC00000, 0x7FC00000, 2.0]> : tensor<3xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

func.func @abs() {
  %x = stablehlo.constant dense<[-2.0, 0x80]> : tensor<2xf8E4M3FNUZ>
  %found = "stablehlo.abs"(%x) : (tensor<2xf8E4M3FNUZ>) -> tensor<2xf8E4M3FNUZ>
  %expected = stablehlo.constant dense<[2.0, 0x80]> : tensor<2xf8E4M3FNUZ>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf8E4M3FNUZ>, tensor<2xf8E4M3FNUZ>
  return
}

// -----

func.func @negate_has_no_negative_zero() {
  %x = stablehlo.constant dense<[0.0, 2.0]> : tensor<2xf8E4M3FNUZ>
  %found = "stablehlo.negate"(%x) : (tensor<2xf8E4M3FNUZ>) -> tensor<2xf8E4M3FNUZ>
  %expected = stablehlo.constant dense<[0.0, -2.0]> : tensor<2xf8E4M3FNUZ>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf8E4M3FNUZ>, tensor<2xf8E4M3FNUZ>
  return
}

// -----

func.func @sign() {
  %x = stablehlo.constant dense<[-1.0e-45, 0.0, 0x7F800000, 0x7FC00000]> : tensor<4xf32>
  %found = "stablehlo.sign"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %expected = stablehlo.constant dense<[-1.0, 0.0, 1.0, 0x7FC00000]> : tensor<4xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @floor() {
  %x = stablehlo.constant dense<[
    -2.5, -0.5, 0.49999997, 1.5, 2.5, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  %found = "stablehlo.floor"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    -3.0, -1.0, 0.0, 1.0, 2.0, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @ceil() {
  %x = stablehlo.constant dense<[
    -2.5, -0.5, 0.49999997, 1.5, 2.5, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  %found = "stablehlo.ceil"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    -2.0, -0.0, 1.0, 2.0, 3.0, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @round_nearest_even() {
  %x = stablehlo.constant dense<[
    -2.5, -0.5, 0.49999997, 1.5, 2.5, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  %found = "stablehlo.round_nearest_even"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    -2.0, -0.0, 0.0, 2.0, 2.0, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @round_nearest_afz() {
  %x = stablehlo.constant dense<[
    -2.5, -0.5, 0.49999997, 1.5, 2.5, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  %found = "stablehlo.round_nearest_afz"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    -3.0, -1.0, 0.0, 2.0, 3.0, 8.388609e+06, 0x7F800000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @next_after() {
  %x = stablehlo.constant dense<[1.0, 1.0, 0.0, 0x7C00, 2.0, 0x7E00]> : tensor<6xf16>
  %y = stablehlo.constant dense<[2.0, 0.0, -1.0, 0.0, 2.0, 1.0]> : tensor<6xf16>
  %found = "chlo.next_after"(%x, %y) : (tensor<6xf16>, tensor<6xf16>) -> tensor<6xf16>
  %expected = stablehlo.constant dense<[
    0x3C01, 0x3BFF, 0x8001, 0x7BFF, 2.0, 0x7E00
  ]> : tensor<6xf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<6xf16>, tensor<6xf16>
  return
}

// -----

func.func @square() {
  %x = stablehlo.constant dense<[-3.0, 1.0e+30]> : tensor<2xf32>
  %found = "chlo.square"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %expected = stablehlo.constant dense<[9.0, 0x7F800000]> : tensor<2xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf32>, tensor<2xf32>
  return
}

// -----

func.func @power_is_exact_where_it_can_be() {
  %x = stablehlo.constant dense<[2.0, 10.0, -3.0, 0.25, 7.0]> : tensor<5xf64>
  %y = stablehlo.constant dense<[10.0, 15.0, 3.0, -0.5, 2.0]> : tensor<5xf64>
  %found = "stablehlo.power"(%x, %y) : (tensor<5xf64>, tensor<5xf64>) -> tensor<5xf64>
  %expected = stablehlo.constant dense<[
    1024.0, 1000000000000000.0, -27.0, 2.0, 49.0
  ]> : tensor<5xf64>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<5xf64>, tensor<5xf64>
  return
}

// -----

func.func @power_at_the_edges() {
  %x = stablehlo.constant dense<[
    0x7FC00000, 1.0, -1.0, -2.0, -0.0, 0.0, 0xFF800000, 0.5, 2.0
  ]> : tensor<9xf32>
  %y = stablehlo.constant dense<[
    0.0, 0x7FC00000, 0x7F800000, 0.5, -3.0, -2.0, 3.0, 0xFF800000, -149.0
  ]> : tensor<9xf32>
  %found = "stablehlo.power"(%x, %y) : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  %expected = stablehlo.constant dense<[
    1.0, 1.0, 1.0, 0x7FC00000, 0xFF800000, 0x7F800000, 0xFF800000, 0x7F800000, 1.0e-45
  ]> : tensor<9xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<9xf32>, tensor<9xf32>
  return
}

// -----

func.func @zeros_keep_their_signs() {
  %x = stablehlo.constant dense<[-0.0, 0.0]> : tensor<2xf32>
  %y = stablehlo.constant dense<[0.0, -0.0]> : tensor<2xf32>
  %maximum = stablehlo.maximum %x, %y : tensor<2xf32>
  %minimum = stablehlo.minimum %x, %y : tensor<2xf32>
  %sine = stablehlo.sine %x : tensor<2xf32>
  %tanh = stablehlo.tanh %x : tensor<2xf32>
  %all = stablehlo.concatenate %maximum, %minimum, %sine, %tanh, dim = 0
    : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<8xf32>
  %bits = stablehlo.bitcast_convert %all : (tensor<8xf32>) -> tensor<8xi32>
  %is_negative = stablehlo.convert %bits : (tensor<8xi32>) -> tensor<8xi1>
  check.expect_eq_const %is_negative, dense<[false, false, true, true, true, false, true, false]>
    : tensor<8xi1>
  return
}
