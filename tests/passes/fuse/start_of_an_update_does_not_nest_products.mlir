func.func @main(%array: tensor<100xi32>, %update: tensor<2xi32>, %x: tensor<64xi32>, %w: tensor<64x64xi32>) -> tensor<100xi32> {
  %once = stablehlo.dot_general %x, %w, contracting_dims = [0] x [0] : (tensor<64xi32>, tensor<64x64xi32>) -> tensor<64xi32>
  %twice = stablehlo.dot_general %once, %w, contracting_dims = [0] x [0] : (tensor<64xi32>, tensor<64x64xi32>) -> tensor<64xi32>
  %start = stablehlo.dot_general %twice, %x, contracting_dims = [0] x [0] : (tensor<64xi32>, tensor<64xi32>) -> tensor<i32>
  %updated = stablehlo.dynamic_update_slice %array, %update, %start : (tensor<100xi32>, tensor<2xi32>, tensor<i32>) -> tensor<100xi32>
  return %updated : tensor<100xi32>
}
