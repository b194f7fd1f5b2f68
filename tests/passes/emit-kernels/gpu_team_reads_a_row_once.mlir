// passes: --target=cuda:sm_90 --hloom-bufferize --emit-kernels --canonicalize --cse
func.func @main(%x: tensor<8192x64xf32>) -> tensor<8192x64xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<8192x64xf32>, tensor<f32>) -> tensor<8192xf32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<8192xf32>) -> tensor<8192x64xf32>
  %y = stablehlo.divide %x, %sums : tensor<8192x64xf32>
  return %y : tensor<8192x64xf32>
}
