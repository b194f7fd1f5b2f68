func.func @main(%a: tensor<512x512xf32>, %v: tensor<512x8xf32>) -> tensor<512xf32> {
  %part = stablehlo.slice %v [0:512, 3:4] : (tensor<512x8xf32>) -> tensor<512x1xf32>
  %column = stablehlo.reshape %part : (tensor<512x1xf32>) -> tensor<512xf32>
  %y = stablehlo.dot_general %a, %column, contracting_dims = [1] x [0] : (tensor<512x512xf32>, tensor<512xf32>) -> tensor<512xf32>
  return %y : tensor<512xf32>
}
