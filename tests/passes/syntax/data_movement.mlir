// passes:
func.func @main(%x: tensor<4x6xf32>, %zero: tensor<f32>, %at: tensor<i32>, %shape: tensor<2xi32>) {
  %0 = stablehlo.slice %x [1:3, 0:6:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
  %1 = stablehlo.pad %x, %zero, low = [1, -1], high = [0, 0], interior = [0, 1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<5x10xf32>
  %2 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
  %3 = stablehlo.dynamic_slice %x, %at, %at, sizes = [1, 2] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
  %4 = stablehlo.dynamic_slice %zero, sizes = [] : (tensor<f32>) -> tensor<f32>
  %5 = stablehlo.dynamic_update_slice %x, %3, %at, %at : (tensor<4x6xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<4x6xf32>
  %6 = stablehlo.reverse %x, dims = [1] : tensor<4x6xf32>
  %7 = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
  %8 = stablehlo.broadcast %zero, sizes = [3] : (tensor<f32>) -> tensor<3xf32>
  %9 = stablehlo.dynamic_broadcast_in_dim %zero, %shape, dims = [] : (tensor<f32>, tensor<2xi32>) -> tensor<?x?xf32>
  %10 = stablehlo.set_dimension_size %x, %at, dim = 0 : (tensor<4x6xf32>, tensor<i32>) -> tensor<?x6xf32, #stablehlo.type_extensions<bounds = [4, ?]>>
  %11 = "stablehlo.gather"(%x, %shape) {slice_sizes = array<i64: 1, 6>, dimension_numbers = #stablehlo.gather<
    index_vector_dim = 1, start_index_map = [0], operand_batching_dims = [], collapsed_slice_dims = [0], offset_dims = [1],>}
    : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<2x6xf32>
  %12 = stablehlo.rng %zero, %zero, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi32>) -> tensor<2x2xf32>
  %13:2 = chlo.top_k(%x, k = 2) : tensor<4x6xf32> -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return
}
