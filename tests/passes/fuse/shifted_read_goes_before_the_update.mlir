func.func @main(%x: tensor<1000xf32>, %at: tensor<i32>) -> tensor<1000xf32> {
  %0 = stablehlo.slice %x [0:10] : (tensor<1000xf32>) -> tensor<10xf32>
  %1 = stablehlo.negate %0 : tensor<10xf32>
  %2 = stablehlo.dynamic_update_slice %x, %1, %at : (tensor<1000xf32>, tensor<10xf32>, tensor<i32>) -> tensor<1000xf32>
  return %2 : tensor<1000xf32>
}
