// passes: --target=cuda:sm_90 --hloom-bufferize --emit-kernels --canonicalize --cse
func.func @main(%x: tensor<1000x512xf32>, %bias: tensor<512xf32>) -> tensor<1000x512xf32> {
  %rows = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<512xf32>) -> tensor<1000x512xf32>
  %y = stablehlo.add %x, %rows : tensor<1000x512xf32>
  return %y : tensor<1000x512xf32>
}
