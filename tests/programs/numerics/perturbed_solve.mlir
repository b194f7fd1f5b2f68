// The first system is regular. The second has a zero pivot, which becomes ε times the largest element.
func.func @zero_pivot_is_moved() {
  %below = stablehlo.constant dense<[[0.0, 4.0], [0.0, 1.0]]> : tensor<2x2xf32>
  %middle = stablehlo.constant dense<[[2.0, 2.0], [1.0, 1.0]]> : tensor<2x2xf32>
  %above = stablehlo.constant dense<[[3.0, 0.0], [1.0, 0.0]]> : tensor<2x2xf32>
  %b = stablehlo.constant dense<[[[8.0], [8.0]], [[0.0], [1.0]]]> : tensor<2x2x1xf32>
  %x = stablehlo.custom_call @tridiagonal_solve_perturbed_ffi(%below, %middle, %above, %b)
      : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2x1xf32>) -> tensor<2x2x1xf32>
  check.expect_eq_const %x, dense<[[[1.0], [2.0]], [[-8388608.0], [8388608.0]]]> : tensor<2x2x1xf32>
  return
}
