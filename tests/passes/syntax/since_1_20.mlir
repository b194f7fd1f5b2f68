// passes:
func.func @main(%a: tensor<2x4xf32>, %b: tensor<8x3xf32>, %scales: tensor<2x2xf32>, %places: tensor<2x4xi8>) {
  %0 = stablehlo.fma %a, %a, %a : tensor<2x4xf32>
  %1 = stablehlo.exp2 %a : tensor<2x4xf32>
  %2 = stablehlo.log2 %a {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : tensor<2x4xf32>
  %3 = stablehlo.dot_general %a, %b, [%scales, %scales, %places], contracting_dims = [1] x [0] {
    block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, zero_idx = 3, strides = [0, 2], steps = [0, 1], block_sizes = [1, 2]>>,
    sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 2, dimension = 1, stride = 1, idx = 4>>
  } : (tensor<2x4xf32>, tensor<8x3xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x4xi8>) -> tensor<2x3xf32>
  return
}
