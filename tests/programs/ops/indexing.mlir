// Gathers and scatters.
// The expected values are those of XLA's CPU backend (jaxlib 0.10.2).

// Starts out of bounds are clamped.
func.func @main() {
  %x = stablehlo.constant dense<[10, 20, 30]> : tensor<3xi32>
  %at = stablehlo.constant dense<[-2, 0, 2, 5]> : tensor<4xi32>
  %y = "stablehlo.gather"(%x, %at) {slice_sizes = array<i64: 1>, dimension_numbers = #stablehlo.gather<
      collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
      : (tensor<3xi32>, tensor<4xi32>) -> tensor<4xi32>
  check.expect_eq_const %y, dense<[10, 10, 30, 30]> : tensor<4xi32>
  return
}

// -----

// Batching axes, and a window before the batch.
func.func @main() {
  %x = stablehlo.constant dense<[[[-6, -9, 4], [-3, -3, -7], [3, 2, -2], [4, -1, 2]], [[3, 2, -5],
      [-2, -2, 4], [-5, 7, 9], [-9, 4, 1]]]> : tensor<2x4x3xi32>
  %at = stablehlo.constant dense<[[3, 0], [1, 3]]> : tensor<2x2xi32>
  %y = "stablehlo.gather"(%x, %at) {slice_sizes = array<i64: 1, 1, 3>, dimension_numbers = #stablehlo.gather<
      offset_dims = [0], collapsed_slice_dims = [1], operand_batching_dims = [0],
      start_indices_batching_dims = [1], start_index_map = [1], index_vector_dim = 2>}
      : (tensor<2x4x3xi32>, tensor<2x2xi32>) -> tensor<3x2x2xi32>
  check.expect_eq_const %y, dense<[[[4, 3], [-3, -9]], [[-1, 2], [-3, 4]], [[2, -5],
      [-7, 1]]]> : tensor<3x2x2xi32>
  return
}

// -----

// A single window, at the largest unsigned start.
func.func @main() {
  %x = stablehlo.constant dense<[[1, -9, 3], [-8, 0, 9], [-8, -7, 3],
      [-2, -7, 1]]> : tensor<4x3xi32>
  %at = stablehlo.constant dense<[1, 18446744073709551615]> : tensor<2xui64>
  %y = "stablehlo.gather"(%x, %at) {slice_sizes = array<i64: 2, 2>, dimension_numbers = #stablehlo.gather<
      offset_dims = [0, 1], start_index_map = [1, 0], index_vector_dim = 0>}
      : (tensor<4x3xi32>, tensor<2xui64>) -> tensor<2x2xi32>
  check.expect_eq_const %y, dense<[[-7, 3], [-7, 1]]> : tensor<2x2xi32>
  return
}

// -----

// `torch_index_select`, with a batch axis.
func.func @main() {
  %x = stablehlo.constant dense<[[[-9, 0, 9], [-3, -7, -2]], [[-2, 7, 6],
      [-4, 8, 1]]]> : tensor<2x2x3xi32>
  %at = stablehlo.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  %y = "stablehlo.torch_index_select"(%x, %at) {dim = 2 : i64, batch_dims = 1 : i64}
      : (tensor<2x2x3xi32>, tensor<2x2xi32>) -> tensor<2x2x2xi32>
  check.expect_eq_const %y, dense<[[[9, -9], [-2, -3]], [[7, 7], [8, 8]]]> : tensor<2x2x2xi32>
  return
}

// -----

// Duplicates add up, and rows out of bounds are dropped.
func.func @main() {
  %x = stablehlo.constant dense<[[7, -4], [4, 8], [9, -8]]> : tensor<3x2xi32>
  %at = stablehlo.constant dense<[2, -1, 2, 3, 0]> : tensor<5xi32>
  %updates = stablehlo.constant dense<[[1, -9], [-2, -9], [8, 5], [4, 2],
      [-3, 4]]> : tensor<5x2xi32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
      index_vector_dim = 1>}
      : (tensor<3x2xi32>, tensor<5xi32>, tensor<5x2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[4, 0], [4, 8], [18, -12]]> : tensor<3x2xi32>
  return
}

// -----

// With duplicates, the last update wins.
func.func @main() {
  %x = stablehlo.constant dense<[[6, 0], [-7, -2], [-4, -5]]> : tensor<3x2xi32>
  %at = stablehlo.constant dense<[1, 1]> : tensor<2xi32>
  %updates = stablehlo.constant dense<[[-4, -1], [4, 8]]> : tensor<2x2xi32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    stablehlo.return %b : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
      index_vector_dim = 1>}
      : (tensor<3x2xi32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[6, 0], [4, 8], [-4, -5]]> : tensor<3x2xi32>
  return
}

// -----

// A single window.
func.func @main() {
  %x = stablehlo.constant dense<[8, 6, 4, -1, 5]> : tensor<5xi32>
  %at = stablehlo.constant dense<[2]> : tensor<1xi32>
  %updates = stablehlo.constant dense<[4, 7, 1]> : tensor<3xi32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.subtract %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>}
      : (tensor<5xi32>, tensor<1xi32>, tensor<3xi32>) -> tensor<5xi32>
  check.expect_eq_const %y, dense<[8, 6, 0, -8, 4]> : tensor<5xi32>
  return
}

// -----

// A single window that is partly outside is dropped, not moved.
func.func @main() {
  %x = stablehlo.constant dense<[4, -6, -7, 5, 5]> : tensor<5xi32>
  %at = stablehlo.constant dense<[3]> : tensor<1xi32>
  %updates = stablehlo.constant dense<[-9, 2, -6]> : tensor<3xi32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    stablehlo.return %b : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>}
      : (tensor<5xi32>, tensor<1xi32>, tensor<3xi32>) -> tensor<5xi32>
  check.expect_eq_const %y, dense<[4, -6, -7, 5, 5]> : tensor<5xi32>
  return
}

// -----

// Batching axes.
func.func @main() {
  %x = stablehlo.constant dense<[[-8, -7, 7, -9], [9, 1, -1, 4]]> : tensor<2x4xi32>
  %at = stablehlo.constant dense<[[3, 0], [1, 1]]> : tensor<2x2xi32>
  %updates = stablehlo.constant dense<[[-6, -9], [-1, 4]]> : tensor<2x2xi32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.maximum %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0],
      scatter_dims_to_operand_dims = [1], index_vector_dim = 2>}
      : (tensor<2x4xi32>, tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x4xi32>
  check.expect_eq_const %y, dense<[[-8, -7, 7, -6], [9, 4, -1, 4]]> : tensor<2x4xi32>
  return
}

// -----

// Tasks share the columns, and only the later updates come in two parts. The last update wins.
func.func @scatter_of_updates_in_parts() {
  %ones = stablehlo.constant dense<1> : tensor<200x4000xi32>
  %front = stablehlo.constant dense<2> : tensor<200x1001xi32>
  %back = stablehlo.constant dense<3> : tensor<200x2999xi32>
  %late = stablehlo.concatenate %front, %back, dim = 1
    : (tensor<200x1001xi32>, tensor<200x2999xi32>) -> tensor<200x4000xi32>
  %updates = stablehlo.concatenate %ones, %late, dim = 0
    : (tensor<200x4000xi32>, tensor<200x4000xi32>) -> tensor<400x4000xi32>
  %to = stablehlo.constant dense<0> : tensor<400xi32>
  %zeros = stablehlo.constant dense<0> : tensor<1x4000xi32>
  %found = "stablehlo.scatter"(%zeros, %to, %updates) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    stablehlo.return %new : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
      inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
    : (tensor<1x4000xi32>, tensor<400xi32>, tensor<400x4000xi32>) -> tensor<1x4000xi32>
  %expected = stablehlo.slice %late [0:1, 0:4000] : (tensor<200x4000xi32>) -> tensor<1x4000xi32>
  check.expect_eq %found, %expected : tensor<1x4000xi32>
  return
}
