// passes: --hloom-optimize
func.func @main(%x: tensor<1000003xf32>, %y: tensor<1000003xf32>) -> tensor<f32> {
  %0 = stablehlo.dot_general %x, %y, contracting_dims = [0] x [0] : (tensor<1000003xf32>, tensor<1000003xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
