// Quantized types. The expected values follow from the formulas of the specification.

// Quantizing rounds to even and clamps; the storage can be unsigned.
!q = !quant.uniform<u8:f32, 0.5:10>
func.func @main() {
  %x = stablehlo.constant dense<[-9.0, 0.25, 0.75, 999.0]> : tensor<4xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<4xf32>) -> tensor<4x!q>
  %stored = stablehlo.bitcast_convert %q : (tensor<4x!q>) -> tensor<4xui8>
  %y = stablehlo.uniform_dequantize %q : (tensor<4x!q>) -> tensor<4xf32>
  check.expect_eq_const %stored, dense<[0, 10, 12, 255]> : tensor<4xui8>
  check.expect_eq_const %y, dense<[-5.0, 0.0, 1.0, 122.5]> : tensor<4xf32>
  return
}

// -----

// Arithmetic is done on the real values.
!q = !quant.uniform<i8:f32, 0.5:-3>
!qwide = !quant.uniform<i8:f32, 2.0:4>
func.func @main() {
  %x = stablehlo.constant dense<[1.5, -5.5]> : tensor<2xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> tensor<2x!q>
  %square = stablehlo.multiply %q, %q : (tensor<2x!q>, tensor<2x!q>) -> tensor<2x!qwide>
  %y = stablehlo.uniform_dequantize %square : (tensor<2x!qwide>) -> tensor<2xf32>
  check.expect_eq_const %y, dense<[2.0, 30.0]> : tensor<2xf32>
  return
}

// -----

// Products with a scale for each column: quantized throughout, and of the weights alone.
!q = !quant.uniform<i8:f32, 0.5:-3>
!qcolumns = !quant.uniform<i8:f32:1, {0.25, 2.0}>
!qsum = !quant.uniform<i32:f32, 0.125>
func.func @main() {
  %x = stablehlo.constant dense<[[1.5, -2.0]]> : tensor<1x2xf32>
  %w = stablehlo.constant dense<[[0.25, 4.0], [1.0, -6.0]]> : tensor<2x2xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<1x2xf32>) -> tensor<1x2x!q>
  %weights = stablehlo.uniform_quantize %w : (tensor<2x2xf32>) -> tensor<2x2x!qcolumns>
  %p = stablehlo.dot_general %q, %weights, contracting_dims = [1] x [0]
      : (tensor<1x2x!q>, tensor<2x2x!qcolumns>) -> tensor<1x2x!qsum>
  %y = stablehlo.uniform_dequantize %p : (tensor<1x2x!qsum>) -> tensor<1x2xf32>
  %z = stablehlo.dot_general %x, %weights, contracting_dims = [1] x [0]
      : (tensor<1x2xf32>, tensor<2x2x!qcolumns>) -> tensor<1x2xf32>
  check.expect_eq_const %y, dense<[[-1.625, 18.0]]> : tensor<1x2xf32>
  check.expect_eq_const %z, dense<[[-1.625, 18.0]]> : tensor<1x2xf32>
  return
}

// -----

// A convolution pads with the real zero, not the stored one.
!q = !quant.uniform<i8:f32, 0.5:-3>
!qweights = !quant.uniform<i8:f32, 0.25>
!qsum = !quant.uniform<i32:f32, 0.125>
func.func @main() {
  %x = stablehlo.constant dense<[[[1.5], [-2.0]]]> : tensor<1x2x1xf32>
  %w = stablehlo.constant dense<[[[1.0]], [[2.0]]]> : tensor<2x1x1xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<1x2x1xf32>) -> tensor<1x2x1x!q>
  %weights = stablehlo.uniform_quantize %w : (tensor<2x1x1xf32>) -> tensor<2x1x1x!qweights>
  %p = stablehlo.convolution(%q, %weights) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
      window = {pad = [[1, 0]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x2x1x!q>, tensor<2x1x1x!qweights>) -> tensor<1x2x1x!qsum>
  %y = stablehlo.uniform_dequantize %p : (tensor<1x2x1x!qsum>) -> tensor<1x2x1xf32>
  check.expect_eq_const %y, dense<[[[3.0], [-2.5]]]> : tensor<1x2x1xf32>
  return
}

// -----

// A reduction whose region has a wider quantized type.
!q = !quant.uniform<i8:f32, 0.5:-3>
!qsum = !quant.uniform<i32:f32, 0.5>
func.func @main() {
  %x = stablehlo.constant dense<[60.0, 50.0, 40.5]> : tensor<3xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> tensor<3x!q>
  %zero = "stablehlo.constant"() {value = dense<-3> : tensor<i8>} : () -> tensor<!q>
  %sum = "stablehlo.reduce"(%q, %zero) ({
  ^bb0(%a: tensor<!qsum>, %b: tensor<!qsum>):
    %c = stablehlo.add %a, %b : tensor<!qsum>
    stablehlo.return %c : tensor<!qsum>
  }) {dimensions = array<i64: 0>} : (tensor<3x!q>, tensor<!q>) -> tensor<!qsum>
  %y = stablehlo.uniform_dequantize %sum : (tensor<!qsum>) -> tensor<f32>
  check.expect_eq_const %y, dense<150.5> : tensor<f32>
  return
}
