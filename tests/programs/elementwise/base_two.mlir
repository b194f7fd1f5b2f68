// Expected values are the exact ones, rounded.

func.func @exp2_edges() {
  %a = stablehlo.constant dense<[0xFF800000, -150.0, -0.0, 128.0, 0x7F800000]> : tensor<5xf32>
  %found = stablehlo.exp2 %a : tensor<5xf32>
  check.expect_eq_const %found, dense<[0.0, 0.0, 1.0, 0x7F800000, 0x7F800000]> : tensor<5xf32>
  return
}

// -----

func.func @log2_edges() {
  %a = stablehlo.constant dense<[0.0, -0.0, 0x7F800000]> : tensor<3xf32>
  %found = stablehlo.log2 %a : tensor<3xf32>
  check.expect_eq_const %found, dense<[0xFF800000, 0xFF800000, 0x7F800000]> : tensor<3xf32>
  return
}

// -----

func.func @exp2_of_bf16() {
  %a = stablehlo.constant dense<[-3.0, 0.5, 100.0]> : tensor<3xbf16>
  %found = stablehlo.exp2 %a : tensor<3xbf16>
  check.expect_eq_const %found, dense<[0.125, 1.4140625, 0x7180]> : tensor<3xbf16>
  return
}

// -----

func.func @complex_exp2_is_exact() {
  %a = stablehlo.constant dense<[(10.0, 0.0), (-3.0, 0.0)]> : tensor<2xcomplex<f64>>
  %found = stablehlo.exp2 %a : tensor<2xcomplex<f64>>
  check.expect_eq_const %found, dense<[(1024.0, 0.0), (0.125, 0.0)]> : tensor<2xcomplex<f64>>
  return
}

// -----

func.func @complex_log2_is_exact() {
  %a = stablehlo.constant dense<[(1024.0, 0.0), (0.125, 0.0)]> : tensor<2xcomplex<f64>>
  %found = stablehlo.log2 %a : tensor<2xcomplex<f64>>
  check.expect_eq_const %found, dense<[(10.0, 0.0), (-3.0, 0.0)]> : tensor<2xcomplex<f64>>
  return
}

// -----

func.func @complex_exp2() {
  %a = stablehlo.constant dense<[(0.5, 2.0), (-3.25, 1000.0)]> : tensor<2xcomplex<f64>>
  %found = stablehlo.exp2 %a : tensor<2xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.2594473417939156, 1.3902111626785592), (-0.04343566531837845, 0.09571774357134429)
  ]> : tensor<2xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 2
    : tensor<2xcomplex<f64>>, tensor<2xcomplex<f64>>
  return
}

// -----

func.func @complex_log2() {
  %a = stablehlo.constant dense<[(3.0, 4.0), (-0.25, -0.5)]> : tensor<2xcomplex<f64>>
  %found = stablehlo.log2 %a : tensor<2xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (2.321928094887362, 1.3378042124509761), (-0.8390359525563188, -2.935082177139085)
  ]> : tensor<2xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 2
    : tensor<2xcomplex<f64>>, tensor<2xcomplex<f64>>
  return
}
