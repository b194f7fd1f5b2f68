func.func @main(%x: tensor<8xf32>) -> tensor<8x16xf32> {
  %0 = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<8xf32>) -> tensor<8x1xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<8x1xf32>) -> tensor<8x16xf32>
  %2 = stablehlo.constant dense<3.0> : tensor<8x16xf32>
  %3 = stablehlo.add %1, %2 : tensor<8x16xf32>
  %4 = stablehlo.rsqrt %3 : tensor<8x16xf32>
  return %4 : tensor<8x16xf32>
}
