// passes: --target=cuda:sm_90 --hloom-bufferize --emit-kernels --merge-launches --canonicalize --cse
func.func @main(%x: tensor<2048xi32>, %y: tensor<32xi32>) -> (tensor<2048xi32>, tensor<2048xi32>, tensor<32xi32>) {
  %square = stablehlo.multiply %x, %x : tensor<2048xi32>
  %apart = stablehlo.optimization_barrier %square : tensor<2048xi32>
  %after = stablehlo.not %apart : tensor<2048xi32>
  %beside = stablehlo.add %y, %y : tensor<32xi32>
  return %apart, %after, %beside : tensor<2048xi32>, tensor<2048xi32>, tensor<32xi32>
}
