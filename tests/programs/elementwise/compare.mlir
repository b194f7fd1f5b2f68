func.func @eq() {
  %x = stablehlo.constant dense<[1.0, 2.0, 2.0, 0x7FC00000, -0.0, 1.0e-45]> : tensor<6xf32>
  %y = stablehlo.constant dense<[2.0, 2.0, 1.0, 0x7FC00000, 0.0, 0.0]> : tensor<6xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction EQ>
  }
    : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %expected = stablehlo.constant dense<[false, true, false, false, true, false]> : tensor<6xi1>
  check.expect_eq %found, %expected : tensor<6xi1>
  return
}

// -----

func.func @ne() {
  %x = stablehlo.constant dense<[1.0, 2.0, 2.0, 0x7FC00000, -0.0, 1.0e-45]> : tensor<6xf32>
  %y = stablehlo.constant dense<[2.0, 2.0, 1.0, 0x7FC00000, 0.0, 0.0]> : tensor<6xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction NE>
  }
    : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %expected = stablehlo.constant dense<[true, false, true, true, false, true]> : tensor<6xi1>
  check.expect_eq %found, %expected : tensor<6xi1>
  return
}

// -----

func.func @lt() {
  %x = stablehlo.constant dense<[1.0, 2.0, 2.0, 0x7FC00000, -0.0, 1.0e-45]> : tensor<6xf32>
  %y = stablehlo.constant dense<[2.0, 2.0, 1.0, 0x7FC00000, 0.0, 0.0]> : tensor<6xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction LT>
  }
    : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %expected = stablehlo.constant dense<[true, false, false, false, false, false]> : tensor<6xi1>
  check.expect_eq %found, %expected : tensor<6xi1>
  return
}

// -----

func.func @le() {
  %x = stablehlo.constant dense<[1.0, 2.0, 2.0, 0x7FC00000, -0.0, 1.0e-45]> : tensor<6xf32>
  %y = stablehlo.constant dense<[2.0, 2.0, 1.0, 0x7FC00000, 0.0, 0.0]> : tensor<6xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction LE>
  }
    : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %expected = stablehlo.constant dense<[true, true, false, false, true, false]> : tensor<6xi1>
  check.expect_eq %found, %expected : tensor<6xi1>
  return
}

// -----

func.func @gt() {
  %x = stablehlo.constant dense<[1.0, 2.0, 2.0, 0x7FC00000, -0.0, 1.0e-45]> : tensor<6xf32>
  %y = stablehlo.constant dense<[2.0, 2.0, 1.0, 0x7FC00000, 0.0, 0.0]> : tensor<6xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction GT>
  }
    : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %expected = stablehlo.constant dense<[false, false, true, false, false, true]> : tensor<6xi1>
  check.expect_eq %found, %expected : tensor<6xi1>
  return
}

// -----

func.func @ge() {
  %x = stablehlo.constant dense<[1.0, 2.0, 2.0, 0x7FC00000, -0.0, 1.0e-45]> : tensor<6xf32>
  %y = stablehlo.constant dense<[2.0, 2.0, 1.0, 0x7FC00000, 0.0, 0.0]> : tensor<6xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction GE>
  }
    : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %expected = stablehlo.constant dense<[false, true, true, false, true, true]> : tensor<6xi1>
  check.expect_eq %found, %expected : tensor<6xi1>
  return
}

// -----

func.func @total_order() {
  %x = stablehlo.constant dense<[0xFFC00000, -0.0, 0x7F800000, 0x7FC00000, -2.0]> : tensor<5xf32>
  %y = stablehlo.constant dense<[0xFF800000, 0.0, 0x7FC00000, 0x7FC00000, -1.0]> : tensor<5xf32>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction LT>,
    compare_type = #stablehlo<comparison_type TOTALORDER>
  }
    : (tensor<5xf32>, tensor<5xf32>) -> tensor<5xi1>
  %expected = stablehlo.constant dense<[true, true, true, false, true]> : tensor<5xi1>
  check.expect_eq %found, %expected : tensor<5xi1>
  return
}

// -----

func.func @unsigned() {
  %x = stablehlo.constant dense<[255, 1]> : tensor<2xui8>
  %y = stablehlo.constant dense<[1, 255]> : tensor<2xui8>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction LT>
  }
    : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xi1>
  %expected = stablehlo.constant dense<[false, true]> : tensor<2xi1>
  check.expect_eq %found, %expected : tensor<2xi1>
  return
}

// -----

func.func @booleans() {
  %x = stablehlo.constant dense<[false, false, true, true]> : tensor<4xi1>
  %y = stablehlo.constant dense<[false, true, false, true]> : tensor<4xi1>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction LT>
  }
    : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, true, false, false]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}

// -----

func.func @complex_by_real_part_first() {
  %x = stablehlo.constant dense<[(1.0, 9.0), (1.0, 1.0), (1.0, 2.0)]> : tensor<3xcomplex<f32>>
  %y = stablehlo.constant dense<[(2.0, 0.0), (1.0, 2.0), (1.0, 2.0)]> : tensor<3xcomplex<f32>>
  %found = "stablehlo.compare"(%x, %y) {
    comparison_direction = #stablehlo<comparison_direction LT>
  }
    : (tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) -> tensor<3xi1>
  %expected = stablehlo.constant dense<[true, true, false]> : tensor<3xi1>
  check.expect_eq %found, %expected : tensor<3xi1>
  return
}

// -----

func.func @select() {
  %x = stablehlo.constant dense<[true, false]> : tensor<2xi1>
  %y = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf16>
  %z = stablehlo.constant dense<[3.0, 4.0]> : tensor<2xf16>
  %found = "stablehlo.select"(%x, %y, %z)
    : (tensor<2xi1>, tensor<2xf16>, tensor<2xf16>) -> tensor<2xf16>
  %expected = stablehlo.constant dense<[1.0, 4.0]> : tensor<2xf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf16>, tensor<2xf16>
  return
}

// -----

func.func @is_finite() {
  %x = stablehlo.constant dense<[1.0, 0x7F80, 0xFF80, 0x7FC0]> : tensor<4xbf16>
  %found = "stablehlo.is_finite"(%x) : (tensor<4xbf16>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[true, false, false, false]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}

// -----

func.func @is_inf() {
  %x = stablehlo.constant dense<[1.0, 0x7F80, 0xFF80, 0x7FC0]> : tensor<4xbf16>
  %found = "chlo.is_inf"(%x) : (tensor<4xbf16>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, true, true, false]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}

// -----

func.func @is_pos_inf() {
  %x = stablehlo.constant dense<[1.0, 0x7F80, 0xFF80, 0x7FC0]> : tensor<4xbf16>
  %found = "chlo.is_pos_inf"(%x) : (tensor<4xbf16>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, true, false, false]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}

// -----

func.func @is_neg_inf() {
  %x = stablehlo.constant dense<[1.0, 0x7F80, 0xFF80, 0x7FC0]> : tensor<4xbf16>
  %found = "chlo.is_neg_inf"(%x) : (tensor<4xbf16>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, false, true, false]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}
