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
