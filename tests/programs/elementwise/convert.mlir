func.func @float_to_integer_saturates() {
  %x = stablehlo.constant dense<[
    0x7FC00000, 1.0e+20, -1.0e+20, -2.9, 2.1474835e+09, 2.1474836e+09
  ]> : tensor<6xf32>
  %found = "stablehlo.convert"(%x) : (tensor<6xf32>) -> tensor<6xi32>
  %expected = stablehlo.constant dense<[
    0, 2147483647, -2147483648, -2, 2147483520, 2147483647
  ]> : tensor<6xi32>
  check.expect_eq %found, %expected : tensor<6xi32>
  return
}

// -----

func.func @float_to_unsigned_saturates() {
  %x = stablehlo.constant dense<[
    0x7FF8000000000000, -1.0, 9.223372036854776e+18, 1.8446744073709552e+19
  ]> : tensor<4xf64>
  %found = "stablehlo.convert"(%x) : (tensor<4xf64>) -> tensor<4xui64>
  %expected = stablehlo.constant dense<[
    0, 0, 9223372036854775808, 18446744073709551615
  ]> : tensor<4xui64>
  check.expect_eq %found, %expected : tensor<4xui64>
  return
}

// -----

func.func @float_to_four_bits_saturates() {
  %x = stablehlo.constant dense<[-9.0, 7.9, 0x7F800000]> : tensor<3xf32>
  %found = "stablehlo.convert"(%x) : (tensor<3xf32>) -> tensor<3xi4>
  %expected = stablehlo.constant dense<[-8, 7, 7]> : tensor<3xi4>
  check.expect_eq %found, %expected : tensor<3xi4>
  return
}

// -----

func.func @integer_narrowing_wraps() {
  %x = stablehlo.constant dense<[300, -1, 128]> : tensor<3xi32>
  %found = "stablehlo.convert"(%x) : (tensor<3xi32>) -> tensor<3xi8>
  %expected = stablehlo.constant dense<[44, -1, -128]> : tensor<3xi8>
  check.expect_eq %found, %expected : tensor<3xi8>
  return
}

// -----

func.func @widening_follows_the_source() {
  %x = stablehlo.constant dense<[-8, -1, 7]> : tensor<3xi4>
  %found = "stablehlo.convert"(%x) : (tensor<3xi4>) -> tensor<3xui16>
  %expected = stablehlo.constant dense<[65528, 65535, 7]> : tensor<3xui16>
  check.expect_eq %found, %expected : tensor<3xui16>
  return
}

// -----

func.func @anything_but_zero_is_true() {
  %x = stablehlo.constant dense<[0.0, -0.0, 1.0e-45, 0x7FC00000]> : tensor<4xf32>
  %found = "stablehlo.convert"(%x) : (tensor<4xf32>) -> tensor<4xi1>
  %expected = stablehlo.constant dense<[false, false, true, true]> : tensor<4xi1>
  check.expect_eq %found, %expected : tensor<4xi1>
  return
}

// -----

func.func @true_is_one() {
  %x = stablehlo.constant dense<[false, true]> : tensor<2xi1>
  %found = "stablehlo.convert"(%x) : (tensor<2xi1>) -> tensor<2xf64>
  %expected = stablehlo.constant dense<[0.0, 1.0]> : tensor<2xf64>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf64>, tensor<2xf64>
  return
}

// -----

// Rounding to f32 first would make a tie of the first value.
func.func @f64_to_f16_rounds_once() {
  %x = stablehlo.constant dense<[
    1.0004882812509095, 1.00048828125, 65519.9, 65520.0, 2.9802322387695312e-08,
    2.9802322390675545e-08
  ]> : tensor<6xf64>
  %found = "stablehlo.convert"(%x) : (tensor<6xf64>) -> tensor<6xf16>
  %expected = stablehlo.constant dense<[
    0x3C01, 0x3C00, 0x7BFF, 0x7C00, 0.0, 0x0001
  ]> : tensor<6xf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<6xf16>, tensor<6xf16>
  return
}

// -----

// Rounding to f32 first would make a tie of the first value.
func.func @i64_to_bf16_rounds_once() {
  %x = stablehlo.constant dense<[
    1157425104234217473, 1157425104234217472, -9223372036854775808
  ]> : tensor<3xi64>
  %found = "stablehlo.convert"(%x) : (tensor<3xi64>) -> tensor<3xbf16>
  %expected = stablehlo.constant dense<[0x5D81, 0x5D80, 0xDF00]> : tensor<3xbf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<3xbf16>, tensor<3xbf16>
  return
}

// -----

func.func @nan_stays_nan() {
  %x = stablehlo.constant dense<[0x7F800001, 0x7FFFFFFF, 3.4028235e+38]> : tensor<3xf32>
  %found = "stablehlo.convert"(%x) : (tensor<3xf32>) -> tensor<3xbf16>
  %expected = stablehlo.constant dense<[0x7FC0, 0x7FC0, 0x7F80]> : tensor<3xbf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<3xbf16>, tensor<3xbf16>
  return
}

// -----

func.func @overflow_without_infinity_is_nan() {
  %x = stablehlo.constant dense<[464.0, 465.0, 0x7F800000, 0.0029296875]> : tensor<4xf32>
  %found = "stablehlo.convert"(%x) : (tensor<4xf32>) -> tensor<4xf8E4M3FN>
  %expected = stablehlo.constant dense<[448.0, 0x7F, 0x7F, 0.00390625]> : tensor<4xf8E4M3FN>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<4xf8E4M3FN>, tensor<4xf8E4M3FN>
  return
}

// -----

func.func @overflow_without_nan_saturates() {
  %x = stablehlo.constant dense<[100.0, 0xFF800000, 0.25, 0.75, 2.5]> : tensor<5xf32>
  %found = "stablehlo.convert"(%x) : (tensor<5xf32>) -> tensor<5xf4E2M1FN>
  %expected = stablehlo.constant dense<[6.0, -6.0, 0.0, 1.0, 2.0]> : tensor<5xf4E2M1FN>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<5xf4E2M1FN>, tensor<5xf4E2M1FN>
  return
}

// -----

func.func @negative_zero_is_not_nan() {
  %x = stablehlo.constant dense<[-0.0, -1.0e-09, 0x7FC00000, 240.0]> : tensor<4xf32>
  %found = "stablehlo.convert"(%x) : (tensor<4xf32>) -> tensor<4xf8E4M3FNUZ>
  %expected = stablehlo.constant dense<[0.0, 0.0, 0x80, 240.0]> : tensor<4xf8E4M3FNUZ>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<4xf8E4M3FNUZ>, tensor<4xf8E4M3FNUZ>
  return
}

// -----

func.func @powers_of_two() {
  %x = stablehlo.constant dense<[1.4, 3.0, 0.0, -1.0, 1.0e-45]> : tensor<5xf32>
  %found = "stablehlo.convert"(%x) : (tensor<5xf32>) -> tensor<5xf8E8M0FNU>
  %expected = stablehlo.constant dense<[1.0, 4.0, 0xFF, 0xFF, 0x00]> : tensor<5xf8E8M0FNU>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<5xf8E8M0FNU>, tensor<5xf8E8M0FNU>
  return
}

// -----

func.func @subnormals_widen() {
  %x = stablehlo.constant dense<[0x01, 0x83, 0x7C, 0x7E]> : tensor<4xf8E5M2>
  %found = "stablehlo.convert"(%x) : (tensor<4xf8E5M2>) -> tensor<4xf32>
  %expected = stablehlo.constant dense<[
    1.5258789e-05, -4.5776367e-05, 0x7F800000, 0x7FC00000
  ]> : tensor<4xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @complex_to_real() {
  %x = stablehlo.constant dense<[(2.5, 3.0), (-0.0, -1.5)]> : tensor<2xcomplex<f64>>
  %found = "stablehlo.convert"(%x) : (tensor<2xcomplex<f64>>) -> tensor<2xi32>
  %expected = stablehlo.constant dense<[2, 0]> : tensor<2xi32>
  check.expect_eq %found, %expected : tensor<2xi32>
  return
}

// -----

func.func @real_to_complex() {
  %x = stablehlo.constant dense<[2, -3]> : tensor<2xi8>
  %found = "stablehlo.convert"(%x) : (tensor<2xi8>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(2.0, 0.0), (-3.0, 0.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @bitcast() {
  %x = stablehlo.constant dense<[1.0, -0.0, 0x7F800001]> : tensor<3xf32>
  %found = "stablehlo.bitcast_convert"(%x) : (tensor<3xf32>) -> tensor<3xui32>
  %expected = stablehlo.constant dense<[1065353216, 2147483648, 2139095041]> : tensor<3xui32>
  check.expect_eq %found, %expected : tensor<3xui32>
  return
}

// -----

func.func @bitcast_of_four_bits() {
  %x = stablehlo.constant dense<[-1, 2]> : tensor<2xi4>
  %found = "stablehlo.bitcast_convert"(%x) : (tensor<2xi4>) -> tensor<2xf4E2M1FN>
  %expected = stablehlo.constant dense<[-6.0, 1.0]> : tensor<2xf4E2M1FN>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<2xf4E2M1FN>, tensor<2xf4E2M1FN>
  return
}

// -----

func.func @reduce_precision() {
  %x = stablehlo.constant dense<[
    1.0004883, 1.0014648, 65519.0, 65520.0, 3.0517578e-05, 0x7FC00000
  ]> : tensor<6xf32>
  %found = "stablehlo.reduce_precision"(%x) {exponent_bits = 5 : i32, mantissa_bits = 10 : i32}
    : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    1.0, 1.0019531, 65504.0, 0x7F800000, 0.0, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @reduce_precision_of_f16() {
  %x = stablehlo.constant dense<[1.25, 1.75, 20.0]> : tensor<3xf16>
  %found = "stablehlo.reduce_precision"(%x) {exponent_bits = 3 : i32, mantissa_bits = 1 : i32}
    : (tensor<3xf16>) -> tensor<3xf16>
  %expected = stablehlo.constant dense<[1.0, 2.0, 0x7C00]> : tensor<3xf16>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<3xf16>, tensor<3xf16>
  return
}

// -----

func.func @a_move_keeps_the_bits_of_a_nan() {
  %x = stablehlo.constant dense<[0x7C01, 0xFE55, 0x8001]> : tensor<3xf16>
  %reversed = stablehlo.reverse %x, dims = [0] : tensor<3xf16>
  %bits = stablehlo.bitcast_convert %reversed : (tensor<3xf16>) -> tensor<3xui16>
  check.expect_eq_const %bits, dense<[0x8001, 0xFE55, 0x7C01]> : tensor<3xui16>
  return
}

// -----

func.func @without_a_mantissa_nan_is_infinity() {
  %x = stablehlo.constant dense<[0x7FC00000, 2.5]> : tensor<2xf32>
  %found = stablehlo.reduce_precision %x, format = e8m0 : tensor<2xf32>
  check.expect_eq_const %found, dense<[0x7F800000, 2.0]> : tensor<2xf32>
  return
}
