// Regions that promote, capture or branch. The expected values are worked out with NumPy.

// A reduction in a wider type.
func.func @main() {
  %x = stablehlo.constant dense<[100, 100, 100]> : tensor<3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %y = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi8>, tensor<i8>) -> tensor<i32>
  check.expect_eq_const %y, dense<300> : tensor<i32>
  return
}

// -----

// A scatter in a wider type.
func.func @main() {
  %x = stablehlo.constant dense<[100, 1]> : tensor<2xi8>
  %at = stablehlo.constant dense<[0]> : tensor<1xi32>
  %updates = stablehlo.constant dense<[100]> : tensor<1xi8>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>}
      : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2xi32>
  check.expect_eq_const %y, dense<[200, 1]> : tensor<2xi32>
  return
}

// -----

// A reduction that captures.
func.func @main() {
  %x = stablehlo.constant dense<[[[5, 8], [8, 5], [5, 7]], [[5, 9], [1, 3],
      [9, 3]]]> : tensor<2x3x2xi32>
  %modulus = stablehlo.constant dense<7> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    %c = stablehlo.remainder %sum, %modulus : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {dimensions = array<i64: 0, 2>} : (tensor<2x3x2xi32>, tensor<i32>) -> tensor<3xi32>
  check.expect_eq_const %y, dense<[6, 3, 3]> : tensor<3xi32>
  return
}

// -----

// A window that captures.
func.func @main() {
  %x = stablehlo.constant dense<[[3, 3, 6, 1], [3, 0, 5, 0]]> : tensor<2x4xi32>
  %modulus = stablehlo.constant dense<7> : tensor<i32>
  %initial = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.reduce_window"(%x, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    %c = stablehlo.remainder %sum, %modulus : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 1, 2>,
      base_dilations = array<i64: 2, 1>, window_dilations = array<i64: 1, 2>,
      padding = dense<[[1, 0], [0, 1]]> : tensor<2x2xi64>}
      : (tensor<2x4xi32>, tensor<i32>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[2, 6], [2, 6], [1, 5]]> : tensor<3x2xi32>
  return
}

// -----

// A scatter that captures.
func.func @main() {
  %x = stablehlo.constant dense<[[5, 2], [7, 6], [4, 0]]> : tensor<3x2xi32>
  %at = stablehlo.constant dense<[2, -1, 2, 3, 0]> : tensor<5xi32>
  %updates = stablehlo.constant dense<[[2, 4], [8, 7], [6, 7], [7, 1], [7, 7]]> : tensor<5x2xi32>
  %modulus = stablehlo.constant dense<7> : tensor<i32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    %c = stablehlo.remainder %sum, %modulus : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
      index_vector_dim = 1>}
      : (tensor<3x2xi32>, tensor<5xi32>, tensor<5x2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[5, 2], [7, 6], [5, 4]]> : tensor<3x2xi32>
  return
}

// -----

// A sort whose comparator looks its keys up in a table.
func.func @main() {
  %x = stablehlo.constant dense<[[4, 3], [0, 3], [0, 4], [3, 0], [5, 3], [1, 4], [4, 5], [2, 5],
      [5, 2], [4, 2], [1, 2]]> : tensor<11x2xi32>
  %keys = stablehlo.constant dense<[2, 0, 1, 2, 0, 1]> : tensor<6xi32>
  %y = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %p = stablehlo.dynamic_slice %keys, %a, sizes = [1] : (tensor<6xi32>, tensor<i32>) -> tensor<1xi32>
    %q = stablehlo.dynamic_slice %keys, %b, sizes = [1] : (tensor<6xi32>, tensor<i32>) -> tensor<1xi32>
    %less = stablehlo.compare LT, %p, %q : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    %c = stablehlo.reshape %less : (tensor<1xi1>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) {dimension = 0 : i64, is_stable = true} : (tensor<11x2xi32>) -> tensor<11x2xi32>
  check.expect_eq_const %y, dense<[[4, 4], [1, 4], [4, 5], [4, 5], [1, 2], [5, 2], [2, 2], [5, 3],
      [0, 3], [0, 0], [3, 3]]> : tensor<11x2xi32>
  return
}

// -----

// An elementwise map that captures.
func.func @main() {
  %x = stablehlo.constant dense<[[3, 9], [3, 6]]> : tensor<2x2xi32>
  %modulus = stablehlo.constant dense<7> : tensor<i32>
  %y = "stablehlo.map"(%x, %x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    %c = stablehlo.remainder %sum, %modulus : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {dimensions = array<i64: 0, 1>} : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %y, dense<[[6, 4], [6, 5]]> : tensor<2x2xi32>
  return
}

// -----

// A map that branches.
func.func @main() {
  %x = stablehlo.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %index = stablehlo.constant dense<[0, 1, -1]> : tensor<3xi32>
  %y = "stablehlo.map"(%x, %index) ({
  ^bb0(%a: tensor<f32>, %which: tensor<i32>):
    %c = "stablehlo.case"(%which) ({
      %negated = stablehlo.negate %a : tensor<f32>
      stablehlo.return %negated : tensor<f32>
    }, {
      stablehlo.return %a : tensor<f32>
    }) : (tensor<i32>) -> tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<3xf32>, tensor<3xi32>) -> tensor<3xf32>
  check.expect_eq_const %y, dense<[-1.0, 2.0, 3.0]> : tensor<3xf32>
  return
}

// -----

// A scan with a carry, from the end.
func.func @main() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %initial = stablehlo.constant dense<[10, 20]> : tensor<2xi32>
  %y:2 = chlo.scan(%x) inits(%initial) dimension=1 attributes {is_reverse = true} {
  ^bb0(%slice: tensor<2xi32>, %carry: tensor<2xi32>):
    %next = stablehlo.add %slice, %carry : tensor<2xi32>
    stablehlo.return %carry, %next : tensor<2xi32>, tensor<2xi32>
  } : (tensor<2x3xi32>, tensor<2xi32>) -> (tensor<2x3xi32>, tensor<2xi32>)
  check.expect_eq_const %y#0, dense<[[15, 13, 10], [31, 26, 20]]> : tensor<2x3xi32>
  check.expect_eq_const %y#1, dense<[16, 35]> : tensor<2xi32>
  return
}
