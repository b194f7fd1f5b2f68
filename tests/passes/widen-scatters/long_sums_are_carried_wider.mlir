// Few updates go through a scratch array, and many through a wider copy. A short sum stays.
func.func @main(%large: tensor<1000xbf16>, %small: tensor<9xbf16>, %single: tensor<9xf32>, %ids: tensor<40xi32>, %u: tensor<40xbf16>, %v: tensor<40xf32>) -> (tensor<1000xbf16>, tensor<9xbf16>, tensor<9xf32>) {
  %x = "stablehlo.scatter"(%large, %ids, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<bf16>, %b: tensor<bf16>):
    %c = stablehlo.add %a, %b : tensor<bf16>
    stablehlo.return %c : tensor<bf16>
  }) : (tensor<1000xbf16>, tensor<40xi32>, tensor<40xbf16>) -> tensor<1000xbf16>
  %y = "stablehlo.scatter"(%small, %ids, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<bf16>, %b: tensor<bf16>):
    %c = stablehlo.add %a, %b : tensor<bf16>
    stablehlo.return %c : tensor<bf16>
  }) : (tensor<9xbf16>, tensor<40xi32>, tensor<40xbf16>) -> tensor<9xbf16>
  %z = "stablehlo.scatter"(%single, %ids, %v) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) : (tensor<9xf32>, tensor<40xi32>, tensor<40xf32>) -> tensor<9xf32>
  return %x, %y, %z : tensor<1000xbf16>, tensor<9xbf16>, tensor<9xf32>
}
