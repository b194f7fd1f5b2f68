// passes: --target=cuda:sm_90 --hloom-bufferize --emit-kernels --canonicalize --cse
module attributes {loom.deterministic = true} {
func.func @main(%x: tensor<64xf32> {tf.aliasing_output = 0 : i32}, %at: tensor<256x1xi32>, %updates: tensor<256xf32>) -> tensor<64xf32> {
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<64xf32>, tensor<256x1xi32>, tensor<256xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
}
