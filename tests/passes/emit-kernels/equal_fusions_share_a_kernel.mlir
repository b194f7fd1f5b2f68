// passes: --hloom-bufferize --emit-kernels
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
    %0 = stablehlo.abs %x : tensor<2xf32>
    %1 = stablehlo.abs %y : tensor<2xf32>
    return %0, %1 : tensor<2xf32>, tensor<2xf32>
  }
}
