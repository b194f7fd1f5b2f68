module attributes {loom.arguments = [tensor<5xf32>, tensor<2xui64>]} {
  func.func @main(%x: tensor<?xf32>, %state: tensor<2xui64>)
      -> (tensor<?xf32>, tensor<?xi32>, tensor<?xui32>, tensor<?xf32>) {
    %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    %shape = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %one = stablehlo.constant dense<1> : tensor<1xi32>
    %padding = stablehlo.constant dense<[[4, 0]]> : tensor<1x2xi32>
    %sums = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %shape, %one, %one, %one, %padding)
        {called_computations = [@add]}
        : (tensor<?xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x2xi32>)
        -> tensor<?xf32>
    %top:2 = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %size)
        : (tensor<?xf32>, tensor<i32>) -> (tensor<?xf32>, tensor<?xi32>)
    %random:2 = stablehlo.custom_call @stablehlo.dynamic_rng_bit_generator(%state, %shape)
        {rng_algorithm = #stablehlo<rng_algorithm PHILOX>}
        : (tensor<2xui64>, tensor<1xi32>) -> (tensor<2xui64>, tensor<?xui32>)
    %own = stablehlo.custom_call @own(%x, %shape) {indices_of_shape_operands = dense<1> : tensor<1xi64>}
        : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
    return %sums, %top#1, %random#1, %own : tensor<?xf32>, tensor<?xi32>, tensor<?xui32>, tensor<?xf32>
  }
  func.func private @add(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
    %0 = stablehlo.add %a, %b : tensor<f32>
    return %0 : tensor<f32>
  }
}
