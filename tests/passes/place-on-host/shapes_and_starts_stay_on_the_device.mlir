func.func @main(%x: tensor<?xf32>, %like: tensor<?xf32>, %start: tensor<1xi32>) -> tensor<?xf32> {
  %size = stablehlo.get_dimension_size %like, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %length = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
  %limit = stablehlo.add %start, %length : tensor<1xi32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %0 = stablehlo.real_dynamic_slice %x, %start, %limit, %one
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
