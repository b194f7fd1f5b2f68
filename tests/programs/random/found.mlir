// The branch gets its own copy of the iota, and then the op that needed it folds away.
func.func @spread_copied_into_branch() {
  %index = stablehlo.constant dense<0> : tensor<i32>
  %x = stablehlo.constant dense<[5, 6]> : tensor<2xi32>
  %iota = stablehlo.iota dim = 0 : tensor<2xi32>
  %y = "stablehlo.case"(%index) ({
    %same = stablehlo.broadcast_in_dim %iota, dims = [0] : (tensor<2xi32>) -> tensor<2xi32>
    %sum = stablehlo.add %same, %x : tensor<2xi32>
    stablehlo.return %sum : tensor<2xi32>
  }, {
    stablehlo.return %x : tensor<2xi32>
  }) : (tensor<i32>) -> tensor<2xi32>
  check.expect_eq_const %y, dense<[5, 7]> : tensor<2xi32>
  return
}

// -----

// Neither the index nor the update depends on the loop, which must still run a hundred times.
func.func @scatter_repeats_one_update() {
  %x = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %indices = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<i32>) -> tensor<100x1xi32>
  %updates = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<i32>) -> tensor<100xi32>
  %y = "stablehlo.scatter"(%x, %indices, %updates) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    %sum = stablehlo.add %old, %new : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
        scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
    : (tensor<3xi32>, tensor<100x1xi32>, tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %y, dense<[1, 102, 3]> : tensor<3xi32>
  return
}
