// A trip touches only the elements that it adds to. Their updates meet in a scratch array first.
func.func @main(%u: tensor<3xf32>, %ids: tensor<3xi32>, %trips: tensor<i32>) -> tensor<60xf32> {
  %first = stablehlo.constant dense<0> : tensor<i32>
  %zeros = stablehlo.constant dense<0.0> : tensor<60xf32>
  %y:2 = stablehlo.while(%i = %first, %total = %zeros) : tensor<i32>, tensor<60xf32>
  cond {
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %shift = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<3xi32>
    %up = stablehlo.add %ids, %shift : tensor<3xi32>
    %here = "stablehlo.scatter"(%zeros, %up, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) : (tensor<60xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<60xf32>
    %there = "stablehlo.scatter"(%zeros, %shift, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) : (tensor<60xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<60xf32>
    %both = stablehlo.add %here, %there : tensor<60xf32>
    %sum = stablehlo.add %total, %both : tensor<60xf32>
    stablehlo.return %next, %sum : tensor<i32>, tensor<60xf32>
  }
  return %y#1 : tensor<60xf32>
}
