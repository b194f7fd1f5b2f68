// passes: --hloom-optimize
func.func @main(%x: tensor<2048x4096xf32>, %w: tensor<4096x128xf32>) -> tensor<2048x128xf32> {
  %p = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<2048x4096xf32>, tensor<4096x128xf32>) -> tensor<2048x128xf32>
  %y = stablehlo.tanh %p : tensor<2048x128xf32>
  return %y : tensor<2048x128xf32>
}
