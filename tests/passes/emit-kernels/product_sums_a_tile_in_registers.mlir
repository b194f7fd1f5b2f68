// passes: --hloom-bufferize --emit-kernels
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%a: tensor<4x500xf32>, %b: tensor<500x16xf32>) -> tensor<4x16xf32> {
    %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<4x500xf32>, tensor<500x16xf32>) -> tensor<4x16xf32>
    return %0 : tensor<4x16xf32>
  }
}
