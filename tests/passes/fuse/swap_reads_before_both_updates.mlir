// If the second update read %x itself, the first could not be in place.
func.func @main(%x: tensor<100xf32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<100xf32> {
  %a = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<100xf32>, tensor<i32>) -> tensor<1xf32>
  %b = stablehlo.dynamic_slice %x, %j, sizes = [1] : (tensor<100xf32>, tensor<i32>) -> tensor<1xf32>
  %0 = stablehlo.dynamic_update_slice %x, %b, %i : (tensor<100xf32>, tensor<1xf32>, tensor<i32>) -> tensor<100xf32>
  %1 = stablehlo.dynamic_update_slice %0, %a, %j : (tensor<100xf32>, tensor<1xf32>, tensor<i32>) -> tensor<100xf32>
  return %1 : tensor<100xf32>
}
