// passes: --target=cpu:x86-64-v3 --fuse-chains
func.func @main(%q: tensor<4x512x64xf32>, %k: tensor<4x512x64xf32>, %v: tensor<4x512x64xf32>) -> tensor<4x512x64xf32> {
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %scores = stablehlo.dot_general %q, %k, batching_dims = [0] x [0], contracting_dims = [2] x [2] : (tensor<4x512x64xf32>, tensor<4x512x64xf32>) -> tensor<4x512x512xf32>
  %most = stablehlo.reduce(%scores init: %least) applies stablehlo.maximum across dimensions = [2] : (tensor<4x512x512xf32>, tensor<f32>) -> tensor<4x512xf32>
  %mosts = stablehlo.broadcast_in_dim %most, dims = [0, 1] : (tensor<4x512xf32>) -> tensor<4x512x512xf32>
  %below = stablehlo.subtract %scores, %mosts : tensor<4x512x512xf32>
  %weights = stablehlo.exponential %below : tensor<4x512x512xf32>
  %y = stablehlo.dot_general %weights, %v, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (tensor<4x512x512xf32>, tensor<4x512x64xf32>) -> tensor<4x512x64xf32>
  return %y : tensor<4x512x64xf32>
}
