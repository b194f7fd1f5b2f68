func.func @and() {
  %x = stablehlo.constant dense<[12, -1]> : tensor<2xi8>
  %y = stablehlo.constant dense<[10, 5]> : tensor<2xi8>
  %found = "stablehlo.and"(%x, %y) : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi8>
  %expected = stablehlo.constant dense<[8, 5]> : tensor<2xi8>
  check.expect_eq %found, %expected : tensor<2xi8>
  return
}

// -----

func.func @or() {
  %x = stablehlo.constant dense<[12, -1]> : tensor<2xi8>
  %y = stablehlo.constant dense<[10, 5]> : tensor<2xi8>
  %found = "stablehlo.or"(%x, %y) : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi8>
  %expected = stablehlo.constant dense<[14, -1]> : tensor<2xi8>
  check.expect_eq %found, %expected : tensor<2xi8>
  return
}

// -----

func.func @xor() {
  %x = stablehlo.constant dense<[12, -1]> : tensor<2xi8>
  %y = stablehlo.constant dense<[10, 5]> : tensor<2xi8>
  %found = "stablehlo.xor"(%x, %y) : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi8>
  %expected = stablehlo.constant dense<[6, -6]> : tensor<2xi8>
  check.expect_eq %found, %expected : tensor<2xi8>
  return
}

// -----

func.func @not() {
  %x = stablehlo.constant dense<[0, 5]> : tensor<2xui4>
  %found = "stablehlo.not"(%x) : (tensor<2xui4>) -> tensor<2xui4>
  %expected = stablehlo.constant dense<[15, 10]> : tensor<2xui4>
  check.expect_eq %found, %expected : tensor<2xui4>
  return
}

// -----

func.func @not_of_booleans() {
  %x = stablehlo.constant dense<[false, true]> : tensor<2xi1>
  %found = "stablehlo.not"(%x) : (tensor<2xi1>) -> tensor<2xi1>
  %expected = stablehlo.constant dense<[true, false]> : tensor<2xi1>
  check.expect_eq %found, %expected : tensor<2xi1>
  return
}

// -----

func.func @shift_left() {
  %x = stablehlo.constant dense<[-8, -8, -8, 8]> : tensor<4xi32>
  %y = stablehlo.constant dense<[1, 32, -1, 32]> : tensor<4xi32>
  %found = "stablehlo.shift_left"(%x, %y) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %expected = stablehlo.constant dense<[-16, 0, 0, 0]> : tensor<4xi32>
  check.expect_eq %found, %expected : tensor<4xi32>
  return
}

// -----

func.func @shift_right_arithmetic() {
  %x = stablehlo.constant dense<[-8, -8, -8, 8]> : tensor<4xi32>
  %y = stablehlo.constant dense<[1, 32, -1, 32]> : tensor<4xi32>
  %found = "stablehlo.shift_right_arithmetic"(%x, %y)
    : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %expected = stablehlo.constant dense<[-4, -1, -1, 0]> : tensor<4xi32>
  check.expect_eq %found, %expected : tensor<4xi32>
  return
}

// -----

func.func @shift_right_logical() {
  %x = stablehlo.constant dense<[-8, -8, -8, 8]> : tensor<4xi32>
  %y = stablehlo.constant dense<[1, 32, -1, 32]> : tensor<4xi32>
  %found = "stablehlo.shift_right_logical"(%x, %y)
    : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %expected = stablehlo.constant dense<[2147483644, 0, 0, 0]> : tensor<4xi32>
  check.expect_eq %found, %expected : tensor<4xi32>
  return
}

// -----

func.func @shift_right_logical_in_four_bits() {
  %x = stablehlo.constant dense<[-8, -1, -1]> : tensor<3xi4>
  %y = stablehlo.constant dense<[1, 3, 4]> : tensor<3xi4>
  %found = "stablehlo.shift_right_logical"(%x, %y) : (tensor<3xi4>, tensor<3xi4>) -> tensor<3xi4>
  %expected = stablehlo.constant dense<[4, 1, 0]> : tensor<3xi4>
  check.expect_eq %found, %expected : tensor<3xi4>
  return
}

// -----

func.func @shift_right_arithmetic_of_unsigned() {
  %x = stablehlo.constant dense<[8, 7, 9]> : tensor<3xui4>
  %y = stablehlo.constant dense<[1, 1, 9]> : tensor<3xui4>
  %found = "stablehlo.shift_right_arithmetic"(%x, %y)
    : (tensor<3xui4>, tensor<3xui4>) -> tensor<3xui4>
  %expected = stablehlo.constant dense<[12, 3, 15]> : tensor<3xui4>
  check.expect_eq %found, %expected : tensor<3xui4>
  return
}

// -----

func.func @popcnt() {
  %x = stablehlo.constant dense<[-1, 0, 5]> : tensor<3xi4>
  %found = "stablehlo.popcnt"(%x) : (tensor<3xi4>) -> tensor<3xi4>
  %expected = stablehlo.constant dense<[4, 0, 2]> : tensor<3xi4>
  check.expect_eq %found, %expected : tensor<3xi4>
  return
}

// -----

func.func @count_leading_zeros() {
  %x = stablehlo.constant dense<[0, 1, -1]> : tensor<3xi64>
  %found = "stablehlo.count_leading_zeros"(%x) : (tensor<3xi64>) -> tensor<3xi64>
  %expected = stablehlo.constant dense<[64, 63, 0]> : tensor<3xi64>
  check.expect_eq %found, %expected : tensor<3xi64>
  return
}

// -----

func.func @count_leading_zeros_in_four_bits() {
  %x = stablehlo.constant dense<[0, 1, -1]> : tensor<3xi4>
  %found = "stablehlo.count_leading_zeros"(%x) : (tensor<3xi4>) -> tensor<3xi4>
  %expected = stablehlo.constant dense<[4, 3, 0]> : tensor<3xi4>
  check.expect_eq %found, %expected : tensor<3xi4>
  return
}
