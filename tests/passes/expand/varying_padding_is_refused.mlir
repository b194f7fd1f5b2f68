func.func @main(%x: tensor<2xf32>, %fill: tensor<f32>, %n: tensor<1xi32>) -> tensor<5xf32> {
  %0 = stablehlo.dynamic_pad %x, %fill, %n, %n, %n
      : (tensor<2xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}
