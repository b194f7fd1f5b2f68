// The gradient of pooling.
// The expected values are those of XLA's CPU backend (jaxlib 0.10.2).

// Windows that tile, with ties and a row left over.
func.func @main() {
  %x = stablehlo.constant dense<[[1, 1, 0, 1], [2, 1, 0, 0], [2, 2, 1, 0], [0, 0, 2, 2],
      [0, 1, 1, 1]]> : tensor<5x4xi32>
  %source = stablehlo.constant dense<[[3, 6], [5, 1]]> : tensor<2x2xi32>
  %initial = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 2, 2>,
      padding = dense<[[0, 0], [0, 0]]> : tensor<2x2xi64>} : (tensor<5x4xi32>, tensor<2x2xi32>, tensor<i32>) -> tensor<5x4xi32>
  check.expect_eq_const %y, dense<[[0, 0, 0, 6], [3, 0, 0, 0], [5, 0, 0, 0], [0, 0, 1, 0],
      [0, 0, 0, 0]]> : tensor<5x4xi32>
  return
}

// -----

// Windows that overlap and reach into the padding.
func.func @main() {
  %x = stablehlo.constant dense<[[-1, -7, -6, -5, -5], [-1, -7, -8, -3, -6], [-1, -2, -9, -4, -7],
      [-7, -1, -4, -9, -4], [-1, -3, -3, -9, -5]]> : tensor<5x5xi32>
  %source = stablehlo.constant dense<[[8, 4, 1], [2, 7, 1], [7, 2, 7]]> : tensor<3x3xi32>
  %initial = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 3, 3>, window_strides = array<i64: 2, 2>,
      padding = dense<[[1, 1], [1, 1]]> : tensor<2x2xi64>} : (tensor<5x5xi32>, tensor<3x3xi32>, tensor<i32>) -> tensor<5x5xi32>
  check.expect_eq_const %y, dense<[[8, 0, 0, 0, 0], [2, 0, 0, 6, 0], [0, 0, 0, 0, 0],
      [0, 16, 0, 0, 7], [0, 0, 0, 0, 0]]> : tensor<5x5xi32>
  return
}

// -----

// Gaps between the windows, and an initial value that counts once.
func.func @main() {
  %x = stablehlo.constant dense<[-5, 9, -4, -3, 9, 9, 5, -2, 7]> : tensor<9xi32>
  %source = stablehlo.constant dense<[8, 9, 9]> : tensor<3xi32>
  %initial = stablehlo.constant dense<2> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare LE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.multiply %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>,
      padding = dense<[[1, 0]]> : tensor<1x2xi64>} : (tensor<9xi32>, tensor<3xi32>, tensor<i32>) -> tensor<9xi32>
  check.expect_eq_const %y, dense<[16, 2, 18, 2, 2, 2, 18, 2, 2]> : tensor<9xi32>
  return
}

// -----

// The sources are combined in their order; a strict comparison keeps the last of equals.
func.func @main() {
  %x = stablehlo.constant dense<[0, 0, 0, 1, 0, 0, 0, 1]> : tensor<8xi32>
  %source = stablehlo.constant dense<[2, 2, 6, 2, 6, 7, 5]> : tensor<7xi32>
  %initial = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.subtract %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 4>, window_strides = array<i64: 1>,
      padding = dense<[[0, 2]]> : tensor<1x2xi64>} : (tensor<8xi32>, tensor<7xi32>, tensor<i32>) -> tensor<8xi32>
  check.expect_eq_const %y, dense<[0, 0, 0, -12, 0, 0, 0, -18]> : tensor<8xi32>
  return
}

// -----

// Many windows over each element.
func.func @main() {
  %x = stablehlo.constant dense<[[5, 8, 1, -1, 7, 3], [4, 7, -5, 9, -5, -6],
      [3, -7, 3, -9, -9, 6], [-5, 1, 3, 9, -4, 7], [-9, 2, 3, 2, -6, 3],
      [6, 4, -8, -5, -2, -6]]> : tensor<6x6xi32>
  %source = stablehlo.constant dense<[[3, 3, 3], [7, 7, 1], [2, 6, 7]]> : tensor<3x3xi32>
  %initial = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 5, 5>, window_strides = array<i64: 1, 1>,
      padding = dense<[[1, 0], [0, 1]]> : tensor<2x2xi64>} : (tensor<6x6xi32>, tensor<3x3xi32>, tensor<i32>) -> tensor<6x6xi32>
  check.expect_eq_const %y, dense<[[0, 0, 0, 0, 0, 0], [0, 0, 0, 39, 0, 0], [0, 0, 0, 0, 0, 0],
      [0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0]]> : tensor<6x6xi32>
  return
}
