func.func @main(%x: tensor<1000xf32>, %y: tensor<1000xf32>) -> (tensor<1000xf32>, tensor<1000xf32>) {
  %0 = stablehlo.add %x, %y : tensor<1000xf32>
  %1 = stablehlo.sqrt %0 : tensor<1000xf32>
  return %0, %1 : tensor<1000xf32>, tensor<1000xf32>
}
