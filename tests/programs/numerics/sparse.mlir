// The matrix is [[2, 0, 3], [0, 0, 0], [0, -1, 0]], with one entry of padding outside it.

func.func @times_a_matrix() {
  %entries = stablehlo.constant dense<[2.0, 3.0, -1.0, 9.0]> : tensor<4xf32>
  %starts = stablehlo.constant dense<[0, 2, 2, 4]> : tensor<4xi32>
  %columns = stablehlo.constant dense<[0, 2, 1, 3]> : tensor<4xi32>
  %dense = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %found = stablehlo.custom_call @cpu_csr_sparse_dense_ffi(%entries, %starts, %columns, %dense)
    {mhlo.backend_config = {}} : (tensor<4xf32>, tensor<4xi32>, tensor<4xi32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  check.expect_eq_const %found, dense<[[17.0, 22.0], [0.0, 0.0], [-3.0, -4.0]]> : tensor<3x2xf32>
  return
}

// -----

func.func @times_a_vector() {
  %entries = stablehlo.constant dense<[2, 3, -1, 9]> : tensor<4xi64>
  %starts = stablehlo.constant dense<[0, 2, 2, 4]> : tensor<4xi64>
  %columns = stablehlo.constant dense<[0, 2, 1, 3]> : tensor<4xi64>
  %dense = stablehlo.constant dense<[1, 3, 5]> : tensor<3xi64>
  %found = stablehlo.custom_call @cpu_csr_sparse_dense_ffi(%entries, %starts, %columns, %dense)
    {mhlo.backend_config = {}} : (tensor<4xi64>, tensor<4xi64>, tensor<4xi64>, tensor<3xi64>) -> tensor<3xi64>
  check.expect_eq_const %found, dense<[17, 0, -3]> : tensor<3xi64>
  return
}
