// Each product lies halfway between two floats, and the addend, too small to show in a wider sum,
// breaks the tie. A last column has a product that alone would overflow.

func.func @f64() {
  %a = stablehlo.constant dense<[0x3FF0000004000000, 0x3FF0000004000000, 0x7FE0000000000000]> : tensor<3xf64>
  %b = stablehlo.constant dense<[0x3FF0000002000000, 0x3FF0000002000000, 2.0]> : tensor<3xf64>
  %c = stablehlo.constant dense<[1.0e-300, -1.0e-300, 0xFFE0000000000000]> : tensor<3xf64>
  %found = stablehlo.fma %a, %b, %c : tensor<3xf64>
  check.expect_eq_const %found, dense<[0x3FF0000006000001, 0x3FF0000006000000, 0x7FE0000000000000]> : tensor<3xf64>
  return
}

// -----

func.func @f32() {
  %a = stablehlo.constant dense<[0x3F800800, 0x3F800800, 0x7F000000]> : tensor<3xf32>
  %b = stablehlo.constant dense<[0x3F800800, 0x3F800800, 2.0]> : tensor<3xf32>
  %c = stablehlo.constant dense<[1.0e-30, -1.0e-30, 0xFF000000]> : tensor<3xf32>
  %found = stablehlo.fma %a, %b, %c : tensor<3xf32>
  check.expect_eq_const %found, dense<[0x3F801001, 0x3F801000, 0x7F000000]> : tensor<3xf32>
  return
}

// -----

func.func @bf16() {
  %a = stablehlo.constant dense<[1.0625, 1.0625, 0x7F00]> : tensor<3xbf16>
  %b = stablehlo.constant dense<[1.0625, 1.0625, 2.0]> : tensor<3xbf16>
  %c = stablehlo.constant dense<[1.0e-30, -1.0e-30, 0xFF00]> : tensor<3xbf16>
  %found = stablehlo.fma %a, %b, %c : tensor<3xbf16>
  check.expect_eq_const %found, dense<[1.1328125, 1.125, 0x7F00]> : tensor<3xbf16>
  return
}

// -----

func.func @f16() {
  %a = stablehlo.constant dense<[33.0, 33.0, 32768.0]> : tensor<3xf16>
  %b = stablehlo.constant dense<[65.0, 65.0, 2.0]> : tensor<3xf16>
  %c = stablehlo.constant dense<[0x0001, 0x8001, -32768.0]> : tensor<3xf16>
  %found = stablehlo.fma %a, %b, %c : tensor<3xf16>
  check.expect_eq_const %found, dense<[2146.0, 2144.0, 32768.0]> : tensor<3xf16>
  return
}

// -----

func.func @f8() {
  %a = stablehlo.constant dense<[160.0, 160.0, 32768.0]> : tensor<3xf8E5M2>
  %b = stablehlo.constant dense<[192.0, 192.0, 2.0]> : tensor<3xf8E5M2>
  %c = stablehlo.constant dense<[0x01, 0x81, -32768.0]> : tensor<3xf8E5M2>
  %found = stablehlo.fma %a, %b, %c : tensor<3xf8E5M2>
  check.expect_eq_const %found, dense<[32768.0, 28672.0, 32768.0]> : tensor<3xf8E5M2>
  return
}
