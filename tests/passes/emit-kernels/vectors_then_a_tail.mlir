// passes: --hloom-bufferize --emit-kernels
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<100xf32>) -> tensor<100xf32> {
    %0 = stablehlo.negate %x : tensor<100xf32>
    return %0 : tensor<100xf32>
  }
}
