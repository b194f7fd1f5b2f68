// passes: --hloom-optimize
func.func @main(%x: tensor<512x1000xf32>) -> tensor<512x1000xf32> {
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %most = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1] : (tensor<512x1000xf32>, tensor<f32>) -> tensor<512xf32>
  %mosts = stablehlo.broadcast_in_dim %most, dims = [0] : (tensor<512xf32>) -> tensor<512x1000xf32>
  %shifted = stablehlo.subtract %x, %mosts : tensor<512x1000xf32>
  %powers = stablehlo.exponential %shifted : tensor<512x1000xf32>
  %sum = stablehlo.reduce(%powers init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<512x1000xf32>, tensor<f32>) -> tensor<512xf32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<512xf32>) -> tensor<512x1000xf32>
  %y = stablehlo.divide %powers, %sums : tensor<512x1000xf32>
  return %y : tensor<512x1000xf32>
}
