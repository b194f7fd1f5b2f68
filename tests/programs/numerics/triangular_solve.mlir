// Each right-hand side is the product of the chosen triangle with the same solution.

func.func @left_lower_no_transpose() {
  %a = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 1.0)], [(3.0, 1.0), (4.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %b = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 4.0)], [(-1.0, 1.0), (10.0, 6.0)]]> : tensor<2x2xcomplex<f32>>
  %0 = "stablehlo.triangular_solve"(%a, %b) {
    left_side = true, lower = true, unit_diagonal = false,
    transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> (tensor<2x2xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[[(1.0, 0.0), (0.0, 2.0)], [(-1.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  return
}

// -----

func.func @left_upper_adjoint() {
  %a = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 1.0)], [(3.0, 1.0), (4.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %b = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 4.0)], [(-4.0, -1.0), (14.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %0 = "stablehlo.triangular_solve"(%a, %b) {
    left_side = true, lower = false, unit_diagonal = false,
    transpose_a = #stablehlo<transpose ADJOINT>}
    : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> (tensor<2x2xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[[(1.0, 0.0), (0.0, 2.0)], [(-1.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  return
}

// -----

func.func @right_lower_transpose() {
  %a = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 1.0)], [(3.0, 1.0), (4.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %b = stablehlo.constant dense<[[(1.0, 0.0), (3.0, 3.0)], [(-1.0, 0.0), (0.0, -1.0)]]> : tensor<2x2xcomplex<f32>>
  %0 = "stablehlo.triangular_solve"(%a, %b) {
    left_side = false, lower = true, unit_diagonal = true,
    transpose_a = #stablehlo<transpose TRANSPOSE>}
    : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> (tensor<2x2xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[[(1.0, 0.0), (0.0, 2.0)], [(-1.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  return
}

// -----

func.func @right_upper_no_transpose() {
  %a = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 1.0)], [(3.0, 1.0), (4.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %b = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 9.0)], [(-2.0, 0.0), (12.0, -1.0)]]> : tensor<2x2xcomplex<f32>>
  %0 = "stablehlo.triangular_solve"(%a, %b) {
    left_side = false, lower = false, unit_diagonal = false,
    transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> (tensor<2x2xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[[(1.0, 0.0), (0.0, 2.0)], [(-1.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  return
}

// -----

func.func @right_lower_adjoint() {
  %a = stablehlo.constant dense<[[(2.0, 0.0), (0.0, 1.0)], [(3.0, 1.0), (4.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %b = stablehlo.constant dense<[[(2.0, 0.0), (3.0, 7.0)], [(-2.0, 0.0), (9.0, 1.0)]]> : tensor<2x2xcomplex<f32>>
  %0 = "stablehlo.triangular_solve"(%a, %b) {
    left_side = false, lower = true, unit_diagonal = false,
    transpose_a = #stablehlo<transpose ADJOINT>}
    : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> (tensor<2x2xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[[(1.0, 0.0), (0.0, 2.0)], [(-1.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  return
}
