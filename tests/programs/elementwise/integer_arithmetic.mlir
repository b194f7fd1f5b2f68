func.func @add_wraps() {
  %x = stablehlo.constant dense<[127, -128, 5]> : tensor<3xi8>
  %y = stablehlo.constant dense<[1, -1, -7]> : tensor<3xi8>
  %found = "stablehlo.add"(%x, %y) : (tensor<3xi8>, tensor<3xi8>) -> tensor<3xi8>
  %expected = stablehlo.constant dense<[-128, 127, -2]> : tensor<3xi8>
  check.expect_eq %found, %expected : tensor<3xi8>
  return
}

// -----

func.func @add_wraps_in_four_bits() {
  %x = stablehlo.constant dense<[7, -8, 3]> : tensor<3xi4>
  %y = stablehlo.constant dense<[1, -1, -5]> : tensor<3xi4>
  %found = "stablehlo.add"(%x, %y) : (tensor<3xi4>, tensor<3xi4>) -> tensor<3xi4>
  %expected = stablehlo.constant dense<[-8, 7, -2]> : tensor<3xi4>
  check.expect_eq %found, %expected : tensor<3xi4>
  return
}

// -----

func.func @subtract_wraps_in_two_bits() {
  %x = stablehlo.constant dense<[0, 1, 3]> : tensor<3xui2>
  %y = stablehlo.constant dense<[1, 3, 2]> : tensor<3xui2>
  %found = "stablehlo.subtract"(%x, %y) : (tensor<3xui2>, tensor<3xui2>) -> tensor<3xui2>
  %expected = stablehlo.constant dense<[3, 2, 1]> : tensor<3xui2>
  check.expect_eq %found, %expected : tensor<3xui2>
  return
}

// -----

func.func @multiply() {
  %x = stablehlo.constant dense<[4294967296, -3, 4611686018427387904]> : tensor<3xi64>
  %y = stablehlo.constant dense<[4294967296, 5, 2]> : tensor<3xi64>
  %found = "stablehlo.multiply"(%x, %y) : (tensor<3xi64>, tensor<3xi64>) -> tensor<3xi64>
  %expected = stablehlo.constant dense<[0, -15, -9223372036854775808]> : tensor<3xi64>
  check.expect_eq %found, %expected : tensor<3xi64>
  return
}

// -----

func.func @divide() {
  %x = stablehlo.constant dense<[7, -2147483648, -7, 7, 7]> : tensor<5xi32>
  %y = stablehlo.constant dense<[0, -1, 2, -2, -1]> : tensor<5xi32>
  %found = "stablehlo.divide"(%x, %y) : (tensor<5xi32>, tensor<5xi32>) -> tensor<5xi32>
  %expected = stablehlo.constant dense<[-1, -2147483648, -3, -3, -7]> : tensor<5xi32>
  check.expect_eq %found, %expected : tensor<5xi32>
  return
}

// -----

func.func @divide_unsigned() {
  %x = stablehlo.constant dense<[7, 255, 200]> : tensor<3xui8>
  %y = stablehlo.constant dense<[0, 255, 3]> : tensor<3xui8>
  %found = "stablehlo.divide"(%x, %y) : (tensor<3xui8>, tensor<3xui8>) -> tensor<3xui8>
  %expected = stablehlo.constant dense<[255, 1, 66]> : tensor<3xui8>
  check.expect_eq %found, %expected : tensor<3xui8>
  return
}

// -----

func.func @divide_in_four_bits() {
  %x = stablehlo.constant dense<[-8, 7, 5]> : tensor<3xi4>
  %y = stablehlo.constant dense<[-1, 0, -2]> : tensor<3xi4>
  %found = "stablehlo.divide"(%x, %y) : (tensor<3xi4>, tensor<3xi4>) -> tensor<3xi4>
  %expected = stablehlo.constant dense<[-8, -1, -2]> : tensor<3xi4>
  check.expect_eq %found, %expected : tensor<3xi4>
  return
}

// -----

func.func @remainder() {
  %x = stablehlo.constant dense<[7, -2147483648, -7, 7]> : tensor<4xi32>
  %y = stablehlo.constant dense<[0, -1, 2, -2]> : tensor<4xi32>
  %found = "stablehlo.remainder"(%x, %y) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %expected = stablehlo.constant dense<[7, 0, -1, 1]> : tensor<4xi32>
  check.expect_eq %found, %expected : tensor<4xi32>
  return
}

// -----

func.func @power() {
  %x = stablehlo.constant dense<[3, -2, 0, 0, 2, 1, -1, -1]> : tensor<8xi32>
  %y = stablehlo.constant dense<[4, 5, 0, 64, -1, -5, -3, -4]> : tensor<8xi32>
  %found = "stablehlo.power"(%x, %y) : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  %expected = stablehlo.constant dense<[81, -32, 1, 0, 0, 1, -1, 1]> : tensor<8xi32>
  check.expect_eq %found, %expected : tensor<8xi32>
  return
}

// -----

func.func @abs() {
  %x = stablehlo.constant dense<[-2147483648, -5, 6]> : tensor<3xi32>
  %found = "stablehlo.abs"(%x) : (tensor<3xi32>) -> tensor<3xi32>
  %expected = stablehlo.constant dense<[-2147483648, 5, 6]> : tensor<3xi32>
  check.expect_eq %found, %expected : tensor<3xi32>
  return
}

// -----

func.func @negate() {
  %x = stablehlo.constant dense<[0, 1, 15]> : tensor<3xui4>
  %found = "stablehlo.negate"(%x) : (tensor<3xui4>) -> tensor<3xui4>
  %expected = stablehlo.constant dense<[0, 15, 1]> : tensor<3xui4>
  check.expect_eq %found, %expected : tensor<3xui4>
  return
}

// -----

func.func @sign() {
  %x = stablehlo.constant dense<[-32768, 0, 9]> : tensor<3xi16>
  %found = "stablehlo.sign"(%x) : (tensor<3xi16>) -> tensor<3xi16>
  %expected = stablehlo.constant dense<[-1, 0, 1]> : tensor<3xi16>
  check.expect_eq %found, %expected : tensor<3xi16>
  return
}

// -----

func.func @maximum_unsigned() {
  %x = stablehlo.constant dense<[4294967295, 1]> : tensor<2xui32>
  %y = stablehlo.constant dense<[1, 2]> : tensor<2xui32>
  %found = "stablehlo.maximum"(%x, %y) : (tensor<2xui32>, tensor<2xui32>) -> tensor<2xui32>
  %expected = stablehlo.constant dense<[4294967295, 2]> : tensor<2xui32>
  check.expect_eq %found, %expected : tensor<2xui32>
  return
}

// -----

func.func @minimum_signed() {
  %x = stablehlo.constant dense<[-1, 1]> : tensor<2xi32>
  %y = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %found = "stablehlo.minimum"(%x, %y) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %expected = stablehlo.constant dense<[-1, 1]> : tensor<2xi32>
  check.expect_eq %found, %expected : tensor<2xi32>
  return
}

// -----

func.func @clamp() {
  %x = stablehlo.constant dense<[0, 0, 0, 5]> : tensor<4xi32>
  %y = stablehlo.constant dense<[-1, 2, 9, 4]> : tensor<4xi32>
  %z = stablehlo.constant dense<[3, 3, 3, 3]> : tensor<4xi32>
  %found = "stablehlo.clamp"(%x, %y, %z)
    : (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %expected = stablehlo.constant dense<[0, 2, 3, 3]> : tensor<4xi32>
  check.expect_eq %found, %expected : tensor<4xi32>
  return
}

// -----

func.func @mulhi() {
  %x = stablehlo.constant dense<[-9223372036854775808, -1, 1099511627776]> : tensor<3xi64>
  %y = stablehlo.constant dense<[-9223372036854775808, 1, 1099511627776]> : tensor<3xi64>
  %found = "chlo.mulhi"(%x, %y) : (tensor<3xi64>, tensor<3xi64>) -> tensor<3xi64>
  %expected = stablehlo.constant dense<[4611686018427387904, -1, 65536]> : tensor<3xi64>
  check.expect_eq %found, %expected : tensor<3xi64>
  return
}

// -----

func.func @mulhi_unsigned() {
  %x = stablehlo.constant dense<[15, 4, 3]> : tensor<3xui4>
  %y = stablehlo.constant dense<[15, 4, 3]> : tensor<3xui4>
  %found = "chlo.mulhi"(%x, %y) : (tensor<3xui4>, tensor<3xui4>) -> tensor<3xui4>
  %expected = stablehlo.constant dense<[14, 1, 0]> : tensor<3xui4>
  check.expect_eq %found, %expected : tensor<3xui4>
  return
}

// -----

func.func @add_of_booleans_is_or() {
  %x = stablehlo.constant dense<[false, false, true, true]> : tensor<4xi1>
  %y = stablehlo.constant dense<[false, true, false, true]> : tensor<4xi1>
  %found = "stablehlo.add"(%x, %y) : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, true, true, true]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}

// -----

func.func @multiply_of_booleans_is_and() {
  %x = stablehlo.constant dense<[false, false, true, true]> : tensor<4xi1>
  %y = stablehlo.constant dense<[false, true, false, true]> : tensor<4xi1>
  %found = "stablehlo.multiply"(%x, %y) : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, false, false, true]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}
