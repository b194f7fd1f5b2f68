// Indices that are computed in the kernel that uses them.

// Update (i, j) goes to 3 + i - j, so all four of a diagonal meet.
func.func @scatter_along_diagonals() {
  %i = stablehlo.iota dim = 0 : tensor<200x4xi32>
  %j = stablehlo.iota dim = 1 : tensor<200x4xi32>
  %back = stablehlo.reverse %j, dims = [1] : tensor<200x4xi32>
  %to = stablehlo.add %i, %back : tensor<200x4xi32>
  %zeros = stablehlo.constant dense<0> : tensor<203xi32>
  %values = stablehlo.optimization_barrier %i : tensor<200x4xi32>
  %found = "stablehlo.scatter"(%zeros, %to, %values) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    stablehlo.return %new : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
      scatter_dims_to_operand_dims = [0], index_vector_dim = 2>}
    : (tensor<203xi32>, tensor<200x4xi32>, tensor<200x4xi32>) -> tensor<203xi32>
  %places = stablehlo.iota dim = 0 : tensor<203xi32>
  %last = stablehlo.constant dense<199> : tensor<203xi32>
  %expected = stablehlo.minimum %places, %last : tensor<203xi32>
  check.expect_eq %found, %expected : tensor<203xi32>
  return
}

// -----

// Update (i, j) goes to 299 - j, and the last i wins.
func.func @scatter_to_falling_places() {
  %i = stablehlo.iota dim = 0 : tensor<40x300xi32>
  %j = stablehlo.iota dim = 1 : tensor<40x300xi32>
  %to = stablehlo.reverse %j, dims = [1] : tensor<40x300xi32>
  %zeros = stablehlo.constant dense<0> : tensor<300xi32>
  %values = stablehlo.optimization_barrier %i : tensor<40x300xi32>
  %found = "stablehlo.scatter"(%zeros, %to, %values) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    stablehlo.return %new : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
      scatter_dims_to_operand_dims = [0], index_vector_dim = 2>}
    : (tensor<300xi32>, tensor<40x300xi32>, tensor<40x300xi32>) -> tensor<300xi32>
  check.expect_eq_const %found, dense<39> : tensor<300xi32>
  return
}

// -----

// Update (i, j) goes to 78 - i - j, where every index falls.
func.func @scatter_along_falling_diagonals() {
  %i = stablehlo.iota dim = 0 : tensor<40x40xi32>
  %j = stablehlo.iota dim = 1 : tensor<40x40xi32>
  %sum = stablehlo.add %i, %j : tensor<40x40xi32>
  %to = stablehlo.reverse %sum, dims = [0, 1] : tensor<40x40xi32>
  %zeros = stablehlo.constant dense<0> : tensor<79xi32>
  %values = stablehlo.optimization_barrier %i : tensor<40x40xi32>
  %scattered = "stablehlo.scatter"(%zeros, %to, %values) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    stablehlo.return %new : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
      scatter_dims_to_operand_dims = [0], index_vector_dim = 2>}
    : (tensor<79xi32>, tensor<40x40xi32>, tensor<40x40xi32>) -> tensor<79xi32>
  %found = stablehlo.reverse %scattered, dims = [0] : tensor<79xi32>
  %places = stablehlo.iota dim = 0 : tensor<79xi32>
  %last = stablehlo.constant dense<39> : tensor<79xi32>
  %expected = stablehlo.minimum %places, %last : tensor<79xi32>
  check.expect_eq %found, %expected : tensor<79xi32>
  return
}

// -----

// All lanes of a vector have the same index, although it depends on their place.
func.func @gather_at_two_indices_in_each_row() {
  %counting = stablehlo.iota dim = 0 : tensor<100xi32>
  %table = stablehlo.optimization_barrier %counting : tensor<100xi32>
  %front = stablehlo.iota dim = 0 : tensor<64x8xi32>
  %back = stablehlo.reverse %front, dims = [0] : tensor<64x8xi32>
  %at = stablehlo.concatenate %front, %back, dim = 1
    : (tensor<64x8xi32>, tensor<64x8xi32>) -> tensor<64x16xi32>
  %found = "stablehlo.gather"(%table, %at) {dimension_numbers = #stablehlo.gather<
      collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>,
      slice_sizes = array<i64: 1>} : (tensor<100xi32>, tensor<64x16xi32>) -> tensor<64x16xi32>
  check.expect_eq %found, %at : tensor<64x16xi32>
  return
}
