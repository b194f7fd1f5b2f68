module attributes {loom.arguments = [tensor<3x4xf32>, dense<2> : tensor<1xi32>]} {
  func.func @main(%x: tensor<?x4xf32>, %columns: tensor<1xi32>) -> tensor<?x?xf32> {
    %batch = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x4xf32>) -> tensor<i32>
    %0 = stablehlo.add %batch, %batch : tensor<i32>
    %rows = stablehlo.reshape %0 : (tensor<i32>) -> tensor<1xi32>
    %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
    %1 = stablehlo.dynamic_reshape %x, %shape : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %2 = stablehlo.tanh %1 : tensor<?x?xf32>
    return %2 : tensor<?x?xf32>
  }
}
