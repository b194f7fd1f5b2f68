// A product with the identity shows the factor as it is restored.

func.func @interleaved_blocks_with_zero_points() {
  %a = stablehlo.constant dense<[[1, 2, 3, 4, 5, 6, 7, 8]]> : tensor<1x8xi8>
  %scales = stablehlo.constant dense<[[0.5, 10.0]]> : tensor<1x2xbf16>
  %zeros = stablehlo.constant dense<[[1, -1]]> : tensor<1x2xi8>
  %row = stablehlo.iota dim = 0 : tensor<8x8xi32>
  %column = stablehlo.iota dim = 1 : tensor<8x8xi32>
  %same = stablehlo.compare EQ, %row, %column : (tensor<8x8xi32>, tensor<8x8xi32>) -> tensor<8x8xi1>
  %b = stablehlo.convert %same : (tensor<8x8xi1>) -> tensor<8x8xi8>
  %found = stablehlo.dot_general %a, %b, [%scales, %zeros], contracting_dims = [1] x [0] {
    block_scaling_config = #stablehlo.block_scaling_config<
      lhs = <scale_idx = 2, zero_idx = 3, strides = [0, 4], steps = [0, 2]>>
  } : (tensor<1x8xi8>, tensor<8x8xi8>, tensor<1x2xbf16>, tensor<1x2xi8>) -> tensor<1x8xf32>
  check.expect_eq_const %found, dense<[[0.0, 0.5, 40.0, 50.0, 2.0, 2.5, 80.0, 90.0]]> : tensor<1x8xf32>
  return
}

// -----

func.func @padded_scales_beyond_the_range_of_the_factor() {
  %a = stablehlo.constant dense<[1.0, 1.0, 1.0]> : tensor<3xf8E4M3FN>
  %b = stablehlo.constant dense<[1.0, 2.0, 4.0]> : tensor<3xf8E4M3FN>
  %scales = stablehlo.constant dense<[1024.0, 0.5, 64.0]> : tensor<3xf8E8M0FNU>
  %found = stablehlo.dot_general %a, %b, [%scales], contracting_dims = [0] x [0] {
    block_scaling_config = #stablehlo.block_scaling_config<rhs = <scale_idx = 2, block_sizes = [2]>>
  } : (tensor<3xf8E4M3FN>, tensor<3xf8E4M3FN>, tensor<3xf8E8M0FNU>) -> tensor<f32>
  check.expect_eq_const %found, dense<3074.0> : tensor<f32>
  return
}

// -----

func.func @interleaved_sparse_groups() {
  %a = stablehlo.constant dense<[7, 9]> : tensor<2xi32>
  %places = stablehlo.constant dense<[0, 2]> : tensor<2xui8>
  %b = stablehlo.constant dense<[1, 2, 4, 8, 16, 100, 64, 128]> : tensor<8xi32>
  %found = stablehlo.dot_general %a, %b, [%places], contracting_dims = [0] x [0] {
    sparsity_config = #stablehlo.sparsity_config<
      lhs = <num_non_zero = 1, block_size = 4, dimension = 0, stride = 2, idx = 2>>
  } : (tensor<2xi32>, tensor<8xi32>, tensor<2xui8>) -> tensor<i32>
  check.expect_eq_const %found, dense<907> : tensor<i32>
  return
}
