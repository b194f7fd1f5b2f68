// passes: --split-input-file --verify-stablehlo
// error below
func.func @size(%x: tensor<0x9223372036854775807x2xf32>) {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  return
}

// -----

func.func @padding(%x: tensor<2x3xf32>, %fill: tensor<f32>) {
  // error below
  %0 = stablehlo.pad %x, %fill, low = [0, 0], high = [0, 0], interior = [0, 9223372036854775807] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @window(%x: tensor<2x3xf32>, %zero: tensor<f32>) {
  // error below
  %0 = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %a : tensor<f32>
  }) {window_dimensions = array<i64: 1, 3>, window_dilations = array<i64: 1, 9223372036854775807>} : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x0xf32>
  return
}
