// passes: --split-input-file --verify-stablehlo
func.func @main(%a: tensor<4xf32>, %b: tensor<8xf32>, %scales: tensor<3xf32>, %places: tensor<4xi8>) {
  // error below
  %0 = stablehlo.dot_general %a, %a, [%scales], contracting_dims = [0] x [0] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 3>>} : (tensor<4xf32>, tensor<4xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<8xf32>, %scales: tensor<3xf32>, %places: tensor<4xi8>) {
  // error below
  %0 = stablehlo.dot_general %a, %a, [%scales], contracting_dims = [0] x [0] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2>>} : (tensor<4xf32>, tensor<4xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<8xf32>, %scales: tensor<3xf32>, %places: tensor<4xi8>) {
  // error below
  %0 = stablehlo.dot_general %a, %a, [%scales], contracting_dims = [0] x [0] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, strides = [3], steps = [1], block_sizes = [2]>>} : (tensor<4xf32>, tensor<4xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<8xf32>, %scales: tensor<3xf32>, %places: tensor<4xi8>) {
  // error below
  %0 = stablehlo.dot_general %a, %b, [%places], contracting_dims = [0] x [0] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 2, dimension = 0, stride = 3, idx = 2>>} : (tensor<4xf32>, tensor<8xf32>, tensor<4xi8>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<8xf32>, %scales: tensor<3xf32>, %places: tensor<4xi8>) {
  // error below
  %0 = stablehlo.dot_general %a, %b, [%places], contracting_dims = [0] x [0] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 0, stride = 1, idx = 2>>} : (tensor<4xf32>, tensor<8xf32>, tensor<4xi8>) -> tensor<f32>
  return
}
