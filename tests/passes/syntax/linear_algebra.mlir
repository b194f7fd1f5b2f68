// passes:
func.func @main(%m: tensor<2x2xf32>, %image: tensor<1x8x2xf32>, %kernel: tensor<3x2x4xf32>) {
  %0 = stablehlo.dot %m, %m, precision = [HIGH, DEFAULT] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = stablehlo.dot_general %m, %m, batching_dims = [0] x [1], contracting_dims = [1] x [0],
    algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1,
                 rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2xf32>
  %2 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[0, i, o]->[b, f, 0],
    window = {pad = [[1, 0]], stride = [2], reverse = [1]} {batch_group_count = 1, feature_group_count = 1}
    : (tensor<1x8x2xf32>, tensor<3x2x4xf32>) -> tensor<1x4x4xf32>
  %3 = "stablehlo.convolution"(%m, %m) {batch_group_count = 1, feature_group_count = 1, dimension_numbers = #stablehlo.conv<raw
    input_feature_dimension = 1, kernel_output_feature_dimension = 1, output_batch_dimension = 1>}
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %4 = stablehlo.einsum %m, %m, config = "ij,jk->ik" : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %5 = stablehlo.cholesky %m, lower = true : tensor<2x2xf32>
  %6 = stablehlo.fft %m, type = RFFT, length = [2] : (tensor<2x2xf32>) -> tensor<2x2xcomplex<f32>>
  return
}
