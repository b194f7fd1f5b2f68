// passes: --hloom-bufferize --emit-kernels
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<64xi32>, %y: tensor<48xi32>) -> tensor<112xi32> {
    %0 = stablehlo.concatenate %x, %y, dim = 0 : (tensor<64xi32>, tensor<48xi32>) -> tensor<112xi32>
    return %0 : tensor<112xi32>
  }
}
