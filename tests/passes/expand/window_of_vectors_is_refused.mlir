func.func @main(%x: tensor<4x2xf32>, %initial: tensor<2xf32>) -> tensor<2x2xf32> {
  // error below
  %0 = "stablehlo.reduce_window"(%x, %initial) ({
  ^bb0(%a: tensor<2xf32>, %b: tensor<2xf32>):
    stablehlo.return %a : tensor<2xf32>
  }) {window_dimensions = array<i64: 3, 1>} : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
