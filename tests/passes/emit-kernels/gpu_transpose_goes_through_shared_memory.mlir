// passes: --target=cuda:sm_90 --hloom-bufferize --emit-kernels --canonicalize --cse
func.func @main(%x: tensor<64x96xf32>) -> tensor<96x64xf32> {
  %y = stablehlo.transpose %x, dims = [1, 0] : (tensor<64x96xf32>) -> tensor<96x64xf32>
  return %y : tensor<96x64xf32>
}
