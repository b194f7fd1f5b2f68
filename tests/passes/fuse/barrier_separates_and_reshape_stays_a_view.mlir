func.func @main(%x: tensor<6x4xf32>) -> (tensor<6x4xf32>, tensor<24xf32>) {
  %0 = stablehlo.abs %x : tensor<6x4xf32>
  %1 = stablehlo.optimization_barrier %0 : tensor<6x4xf32>
  %2 = stablehlo.sqrt %1 : tensor<6x4xf32>
  %3 = stablehlo.reshape %x : (tensor<6x4xf32>) -> tensor<24xf32>
  return %2, %3 : tensor<6x4xf32>, tensor<24xf32>
}
