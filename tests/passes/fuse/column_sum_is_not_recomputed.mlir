func.func @main(%x: tensor<64x100xf32>) -> tensor<64x100xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<64x100xf32>, tensor<f32>) -> tensor<100xf32>
  %wide = stablehlo.broadcast_in_dim %sum, dims = [1] : (tensor<100xf32>) -> tensor<64x100xf32>
  %y = stablehlo.divide %x, %wide : tensor<64x100xf32>
  return %y : tensor<64x100xf32>
}
