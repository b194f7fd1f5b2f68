func.func @main(%x: tensor<8x4x16xf32>, %w: tensor<16x4xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1, 2] x [1, 0] : (tensor<8x4x16xf32>, tensor<16x4xf32>) -> tensor<8xf32>
  %1 = stablehlo.dot_general %w, %x, contracting_dims = [0, 1] x [2, 1] : (tensor<16x4xf32>, tensor<8x4x16xf32>) -> tensor<8xf32>
  return %0, %1 : tensor<8xf32>, tensor<8xf32>
}
