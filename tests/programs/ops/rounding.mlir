// A tiny kernel rounds a product before it adds to it, even on the way into a sort.
// The square of 1 + 2^-12 is 1 + 2^-11 + 2^-24, and the last term is lost.
func.func @products_in_a_sort() {
  %factor = stablehlo.constant dense<1.000244140625> : tensor<4xf32>
  %addend = stablehlo.constant dense<-1.00048828125> : tensor<4xf32>
  %x, %y = stablehlo.optimization_barrier %factor, %addend : tensor<4xf32>, tensor<4xf32>
  %square = stablehlo.multiply %x, %x : tensor<4xf32>
  %sum = stablehlo.add %square, %y : tensor<4xf32>
  %sorted = "stablehlo.sort"(%sum) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 0 : i64} : (tensor<4xf32>) -> tensor<4xf32>
  check.expect_eq_const %sorted, dense<0.0> : tensor<4xf32>
  return
}

// -----

// A counted loop rounds as the loop beside it does, whose steps it may be taking again.
func.func @beside_a_loop_that_tests_floats() {
  %factor = stablehlo.constant dense<1.000244140625> : tensor<f32>
  %addend = stablehlo.constant dense<-1.00048828125> : tensor<f32>
  %steps = stablehlo.constant dense<1> : tensor<i32>
  %x, %y, %n = stablehlo.optimization_barrier %factor, %addend, %steps : tensor<f32>, tensor<f32>, tensor<i32>
  %adaptive = stablehlo.while(%z = %x) : tensor<f32>
  cond {
    %more = stablehlo.compare GE, %z, %x : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %square = stablehlo.multiply %z, %z : tensor<f32>
    %next = stablehlo.add %square, %y : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }
  %counted:2 = stablehlo.while(%z = %x, %left = %n) : tensor<f32>, tensor<i32>
  cond {
    %more = stablehlo.compare GE, %left, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %square = stablehlo.multiply %z, %z : tensor<f32>
    %next = stablehlo.add %square, %y : tensor<f32>
    %fewer = stablehlo.subtract %left, %n : tensor<i32>
    stablehlo.return %next, %fewer : tensor<f32>, tensor<i32>
  }
  check.expect_eq_const %adaptive, dense<0.0> : tensor<f32>
  check.expect_eq_const %counted#0, dense<0.0> : tensor<f32>
  return
}
