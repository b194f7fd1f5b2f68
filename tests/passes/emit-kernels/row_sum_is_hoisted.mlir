// passes: --hloom-bufferize --emit-kernels
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<8x128xi32>) -> tensor<8x128xi32> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<8x128xi32>, tensor<i32>) -> tensor<8xi32>
    %wide = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<8xi32>) -> tensor<8x128xi32>
    %0 = stablehlo.subtract %x, %wide : tensor<8x128xi32>
    return %0 : tensor<8x128xi32>
  }
}
