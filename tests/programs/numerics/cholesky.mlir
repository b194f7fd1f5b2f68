// Only one triangle is read; the other is zero in the result.

func.func @a_failure_spoils_only_its_own_matrix() {
  %a = stablehlo.constant dense<[[[4.0, 99.0], [2.0, 10.0]], [[1.0, 99.0], [2.0, 1.0]]]> : tensor<2x2x2xf32>
  %0 = "stablehlo.cholesky"(%a) {lower = true}
    : (tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>)
  check.expect_almost_eq_const %0, dense<[
    [[2.0, 0.0], [1.0, 3.0]],
    [[0x7FC00000, 0x7FC00000], [0x7FC00000, 0x7FC00000]]]> : tensor<2x2x2xf32>
  return
}

// -----

func.func @complex_upper() {
  %a = stablehlo.constant dense<[[(4.0, 0.0), (2.0, 4.0)], [(99.0, 0.0), (14.0, 0.0)]]> : tensor<2x2xcomplex<f64>>
  %0 = "stablehlo.cholesky"(%a) {lower = false}
    : (tensor<2x2xcomplex<f64>>) -> (tensor<2x2xcomplex<f64>>)
  check.expect_almost_eq_const %0, dense<[[(2.0, 0.0), (1.0, 2.0)], [(0.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f64>>
  return
}

// -----

func.func @half_precision() {
  %a = stablehlo.constant dense<[[4.0, 2.0], [2.0, 10.0]]> : tensor<2x2xf16>
  %0 = "stablehlo.cholesky"(%a) {lower = true}
    : (tensor<2x2xf16>) -> (tensor<2x2xf16>)
  check.expect_almost_eq_const %0, dense<[[2.0, 0.0], [1.0, 3.0]]> : tensor<2x2xf16>
  return
}
