module attributes {loom.arguments = [tensor<3xf32>]} {
  func.func @main(%x: tensor<?xf32>) {
    %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    %least = stablehlo.constant dense<4> : tensor<i32>
    %holds = stablehlo.compare GE, %size, %least : (tensor<i32>, tensor<i32>) -> tensor<i1>
    // error below
    stablehlo.custom_call @shape_assertion(%holds, %size, %least)
        {error_message = "b is {0}, but must be at least {1}", has_side_effect = true}
        : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
    return
  }
}
