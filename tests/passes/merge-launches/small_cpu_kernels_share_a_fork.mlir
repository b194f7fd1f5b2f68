// passes: --hloom-bufferize --emit-kernels --merge-launches --canonicalize --cse
func.func @main(%x: tensor<65536xi32>, %y: tensor<49152xi32>) -> (tensor<65536xi32>, tensor<49152xi32>) {
  %square = stablehlo.multiply %x, %x : tensor<65536xi32>
  %twice = stablehlo.add %y, %y : tensor<49152xi32>
  return %square, %twice : tensor<65536xi32>, tensor<49152xi32>
}
