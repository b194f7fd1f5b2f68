// Reductions, windows and sorts.
// Unless a case's comment settles them, the expected values are XLA's (jaxlib 0.10.2, CPU).

// Several axes, no axis, and an empty axis.
func.func @main() {
  %x = stablehlo.constant dense<[[[9, 6], [0, -9], [3, 8]], [[1, 3], [6, 5],
      [2, -2]]]> : tensor<2x3x2xi32>
  %none = stablehlo.constant dense<> : tensor<0x2xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [2, 0] : (tensor<2x3x2xi32>, tensor<i32>) -> tensor<3xi32>
  %same = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [] : (tensor<3xi32>, tensor<i32>) -> tensor<3xi32>
  %z = stablehlo.reduce(%none init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<0x2xi32>, tensor<i32>) -> tensor<2xi32>
  check.expect_eq_const %same, dense<[19, 2, 11]> : tensor<3xi32>
  check.expect_eq_const %z, dense<[0, 0]> : tensor<2xi32>
  return
}

// -----

// An argmax, of which the first maximum wins.
func.func @main() {
  %x = stablehlo.constant dense<[[3, 8, 8, 1], [9, 2, 4, 9]]> : tensor<2x4xi32>
  %at = stablehlo.iota dim = 1 : tensor<2x4xi32>
  %least = stablehlo.constant dense<-100> : tensor<i32>
  %y:2 = stablehlo.reduce(%x init: %least), (%at init: %least) across dimensions = [1]
      : (tensor<2x4xi32>, tensor<2x4xi32>, tensor<i32>, tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>)
    reducer(%a: tensor<i32>, %b: tensor<i32>) (%i: tensor<i32>, %j: tensor<i32>) {
      %greater = stablehlo.compare GT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %equal = stablehlo.compare EQ, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %first = stablehlo.minimum %i, %j : tensor<i32>
      %other = stablehlo.select %equal, %first, %j : tensor<i1>, tensor<i32>
      %where = stablehlo.select %greater, %i, %other : tensor<i1>, tensor<i32>
      %most = stablehlo.maximum %a, %b : tensor<i32>
      stablehlo.return %most, %where : tensor<i32>, tensor<i32>
    }
  check.expect_eq_const %y#1, dense<[1, 0]> : tensor<2xi32>
  return
}

// -----

// One NaN among 5,000 ones is their maximum.
func.func @main() {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %nan = stablehlo.constant dense<[0x7FC00000]> : tensor<1xf32>
  %at = stablehlo.constant dense<3217> : tensor<i32>
  %ones = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<f32>) -> tensor<5000xf32>
  %x = stablehlo.dynamic_update_slice %ones, %nan, %at : (tensor<5000xf32>, tensor<1xf32>, tensor<i32>) -> tensor<5000xf32>
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %y = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [0] : (tensor<5000xf32>, tensor<f32>) -> tensor<f32>
  check.expect_almost_eq_const %y, dense<0x7FC00000> : tensor<f32>
  return
}

// -----

// A million copies of 0.1 sum to within 1 of 100,000.
func.func @main() {
  %tenth = stablehlo.constant dense<0.1> : tensor<f32>
  %exact = stablehlo.constant dense<100000.0> : tensor<f32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %x = stablehlo.broadcast_in_dim %tenth, dims = [] : (tensor<f32>) -> tensor<1000000xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<1000000xf32>, tensor<f32>) -> tensor<f32>
  %error = stablehlo.subtract %sum, %exact : tensor<f32>
  %size = stablehlo.abs %error : tensor<f32>
  %near = stablehlo.compare LE, %size, %one : (tensor<f32>, tensor<f32>) -> tensor<i1>
  check.expect_eq_const %near, dense<true> : tensor<i1>
  return
}

// -----

// Strides, both dilations and padding.
func.func @main() {
  %x = stablehlo.constant dense<[[-6, 6, 5, -7], [-5, -5, -9, -6]]> : tensor<2x4xi32>
  %initial = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.reduce_window"(%x, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 1, 2>,
      base_dilations = array<i64: 2, 1>, window_dilations = array<i64: 1, 2>,
      padding = dense<[[1, 0], [0, 1]]> : tensor<2x2xi64>}
      : (tensor<2x4xi32>, tensor<i32>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[-1, 5], [-1, 5], [-14, -9]]> : tensor<3x2xi32>
  return
}

// -----

// A cumulative sum.
func.func private @subject(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>) {
  %initial = stablehlo.constant dense<0.0> : tensor<f32>
  %y = "stablehlo.reduce_window"(%x, %initial) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {window_dimensions = array<i64: 1, 4>, padding = dense<[[0, 0], [3, 0]]> : tensor<2x2xi64>}
      : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

func.func @main() {
  %x = stablehlo.constant dense<[[-4.0, -3.0, 6.0, -2.0], [-4.0, 6.0, 8.0, -9.0]]> : tensor<2x4xf32>
  %result = call @subject(%x)
      : (tensor<2x4xf32>) -> (tensor<2x4xf32>)
  check.expect_eq_const %result, dense<[[-4.0, -7.0, -1.0, -3.0],
      [-4.0, 2.0, 10.0, 1.0]]> : tensor<2x4xf32>
  return
}

// -----

// A cumulative maximum, from the end.
func.func private @subject(%x: tensor<4x2xi32>) -> (tensor<4x2xi32>) {
  %initial = stablehlo.constant dense<-2147483648> : tensor<i32>
  %y = "stablehlo.reduce_window"(%x, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.maximum %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 4, 1>, padding = dense<[[0, 3], [0, 0]]> : tensor<2x2xi64>}
      : (tensor<4x2xi32>, tensor<i32>) -> tensor<4x2xi32>
  return %y : tensor<4x2xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[[1, 1], [-7, -7], [8, -5], [-9, 5]]> : tensor<4x2xi32>
  %result = call @subject(%x)
      : (tensor<4x2xi32>) -> (tensor<4x2xi32>)
  check.expect_eq_const %result, dense<[[8, 5], [8, 5], [8, 5], [-9, 5]]> : tensor<4x2xi32>
  return
}

// -----

// A window over a whole axis.
func.func @main() {
  %x = stablehlo.constant dense<[[8, -2, -6, 8], [-3, 0, 1, 4]]> : tensor<2x4xi32>
  %initial = stablehlo.constant dense<1> : tensor<i32>
  %y = "stablehlo.reduce_window"(%x, %initial) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.multiply %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 1, 4>}
      : (tensor<2x4xi32>, tensor<i32>) -> tensor<2x1xi32>
  check.expect_eq_const %y, dense<[[768], [0]]> : tensor<2x1xi32>
  return
}

// -----

// A stable sort along the first axis.
func.func @main() {
  %x = stablehlo.constant dense<[[2, 1], [2, 0], [0, 2], [2, 0], [1, 2]]> : tensor<5x2xi32>
  %at = stablehlo.iota dim = 0 : tensor<5x2xi32>
  %y:2 = "stablehlo.sort"(%x, %at) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %i: tensor<i32>, %j: tensor<i32>):
    %c = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) {dimension = 0 : i64, is_stable = true} : (tensor<5x2xi32>, tensor<5x2xi32>) -> (tensor<5x2xi32>, tensor<5x2xi32>)
  check.expect_eq_const %y#0, dense<[[0, 0], [1, 0], [2, 1], [2, 2], [2, 2]]> : tensor<5x2xi32>
  check.expect_eq_const %y#1, dense<[[2, 1], [4, 3], [0, 0], [1, 2], [3, 4]]> : tensor<5x2xi32>
  return
}

// -----

// A top-k is in total order.
func.func @main() {
  %x = stablehlo.constant dense<[0xFFC00000, 1.0, 0x7FC00000, 0x7F800000]> : tensor<4xf32>
  %values, %at = chlo.top_k(%x, k = 3) : tensor<4xf32> -> (tensor<3xf32>, tensor<3xi32>)
  check.expect_eq_const %at, dense<[2, 3, 1]> : tensor<3xi32>
  return
}

// -----

// The first few of a sort by a key.
func.func @main() {
  %x = stablehlo.constant dense<[[-9, 7, 0, 7, 6, 1, -5, 5, 5, -6, 7, 5, 6, -2, 5, 4, 6, 9, 5, 3,
      -4, 3, 3, 3], [-2, -2, 2, 3, 9, -3, 7, -4, -7, -8, 2, -4, 0, 2, -8, 9, -9, -2, -9, -7, -6,
      -3, 3, -2]]> : tensor<2x24xi32>
  %at = stablehlo.iota dim = 1 : tensor<2x24xi32>
  %y:2 = "stablehlo.sort"(%x, %at) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %i: tensor<i32>, %j: tensor<i32>):
    %p = stablehlo.abs %a : tensor<i32>
    %q = stablehlo.abs %b : tensor<i32>
    %c = stablehlo.compare LT, %p, %q : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) {dimension = 1 : i64, is_stable = true} : (tensor<2x24xi32>, tensor<2x24xi32>) -> (tensor<2x24xi32>, tensor<2x24xi32>)
  %values = stablehlo.slice %y#0 [0:2, 0:3] : (tensor<2x24xi32>) -> tensor<2x3xi32>
  %places = stablehlo.slice %y#1 [0:2, 1:3] : (tensor<2x24xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %values, dense<[[0, 1, -2], [0, -2, -2]]> : tensor<2x3xi32>
  check.expect_eq_const %places, dense<[[5, 13], [0, 1]]> : tensor<2x2xi32>
  return
}

// -----

// An approximate top-k is exact.
func.func private @greater(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<i1> {
  %c = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %c : tensor<i1>
}

func.func @main() {
  %x = stablehlo.constant dense<[13.0, 9.0, 5.0, 14.0, 10.0, 1.0, 11.0, 8.0, 2.0, 12.0, 7.0, 4.0,
      15.0, 0.0, 3.0, 6.0]> : tensor<16xf32>
  %at = stablehlo.iota dim = 0 : tensor<16xi32>
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %none = stablehlo.constant dense<-1> : tensor<i32>
  %y:2 = stablehlo.custom_call @ApproxTopK(%x, %at, %least, %none) {called_computations = [@greater],
      mhlo.backend_config = {aggregate_to_topk = true, is_fallback = true, recall_target = 0.95 : f32,
      reduction_dim = 0 : i64, reduction_input_size_override = -1 : i64, top_k = 2 : i64}}
      : (tensor<16xf32>, tensor<16xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq_const %y#0, dense<[15.0, 14.0]> : tensor<2xf32>
  check.expect_eq_const %y#1, dense<[12, 3]> : tensor<2xi32>
  return
}
