// The expected values are those of SciPy's LAPACK. Where a sign or phase is free, sizes are compared.

func.func @potrf_names_the_failing_column() {
  %a = stablehlo.constant dense<[[[4.0, 9.0], [2.0, 10.0]], [[1.0, 9.0], [2.0, 1.0]]]> : tensor<2x2x2xf32>
  %0:2 = stablehlo.custom_call @lapack_spotrf_ffi(%a) {
    mhlo.backend_config = {uplo = 76 : ui8}}
    : (tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>, tensor<2xi32>)
  check.expect_eq_const %0#1, dense<[0, 2]> : tensor<2xi32>
  return
}

// -----

func.func @trsm() {
  %a = stablehlo.constant dense<[[2.0, 1.0], [9.0, 4.0]]> : tensor<2x2xf64>
  %b = stablehlo.constant dense<[[4.0], [8.0]]> : tensor<2x1xf64>
  %0 = stablehlo.custom_call @lapack_dtrsm_ffi(%a, %b) {
    mhlo.backend_config = {side = 76 : ui8, uplo = 85 : ui8, trans_x = 78 : ui8, diag = 78 : ui8}}
    : (tensor<2x2xf64>, tensor<2x1xf64>) -> (tensor<2x1xf64>)
  check.expect_almost_eq_const %0, dense<[[1.0], [2.0]]> : tensor<2x1xf64>
  return
}

// -----

func.func @getrf_in_column_major_order() {
  %a = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 5.0, 7.0]]> : tensor<3x3xf64>
  %0:3 = stablehlo.custom_call @lapack_dgetrf_ffi(%a) {
    operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
    result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>,
                      dense<> : tensor<0xindex>]}
    : (tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<3xi32>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[
    [4.0, 1.0, 3.0],
    [0.5, 4.5, 5.5],
    [0.25, 0.388889, -2.888889]]> : tensor<3x3xf64>
  check.expect_eq_const %0#1, dense<[2, 3, 3]> : tensor<3xi32>
  check.expect_eq_const %0#2, dense<0> : tensor<i32>
  return
}

// -----

func.func @getrf_goes_on_past_a_zero_pivot() {
  %a = stablehlo.constant dense<[[0.0, 1.0], [0.0, 2.0]]> : tensor<2x2xf32>
  %0:3 = stablehlo.custom_call @lapack_sgetrf_ffi(%a)
    : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2xi32>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[[0.0, 1.0], [0.0, 2.0]]> : tensor<2x2xf32>
  check.expect_eq_const %0#1, dense<[1, 2]> : tensor<2xi32>
  check.expect_eq_const %0#2, dense<1> : tensor<i32>
  return
}

// -----

func.func @gtsv_swaps_rows() {
  %below = stablehlo.constant dense<[0.0, 4.0, 5.0]> : tensor<3xf64>
  %middle = stablehlo.constant dense<[0.0, 1.0, 2.0]> : tensor<3xf64>
  %above = stablehlo.constant dense<[3.0, 1.0, 0.0]> : tensor<3xf64>
  %b = stablehlo.constant dense<[[6.0], [9.0], [16.0]]> : tensor<3x1xf64>
  %0:5 = stablehlo.custom_call @lapack_dgtsv_ffi(%below, %middle, %above, %b)
    : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x1xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x1xf64>, tensor<i32>)
  check.expect_almost_eq_const %0#3, dense<[[1.0], [2.0], [3.0]]> : tensor<3x1xf64>
  check.expect_eq_const %0#4, dense<0> : tensor<i32>
  return
}

// -----

func.func @geqrf_of_subnormal_numbers() {
  %a = stablehlo.constant dense<[[0x00000001], [0x00000001]]> : tensor<2x1xf32>
  %0:2 = stablehlo.custom_call @lapack_sgeqrf_ffi(%a) : (tensor<2x1xf32>) -> (tensor<2x1xf32>, tensor<1xf32>)
  check.expect_almost_eq_const %0#0, dense<[[0.0], [0.414214]]> : tensor<2x1xf32>
  check.expect_almost_eq_const %0#1, dense<1.707107> : tensor<1xf32>
  return
}

// -----

func.func @geqrf() {
  %a = stablehlo.constant dense<[
    [(1.0, 1.0), (2.0, 0.0)],
    [(3.0, 0.0), (0.0, 1.0)],
    [(0.0, -2.0), (4.0, 0.0)]]> : tensor<3x2xcomplex<f64>>
  %0:2 = stablehlo.custom_call @lapack_zgeqrf_ffi(%a)
    : (tensor<3x2xcomplex<f64>>) -> (tensor<3x2xcomplex<f64>>, tensor<2xcomplex<f64>>)
  check.expect_almost_eq_const %0#0, dense<[
    [(-3.872983, 0.0), (-0.516398, -2.32379)],
    [(0.590761, -0.121232), (3.91578, 0.0)],
    [(-0.080821, -0.393841), (-0.580877, -0.200476)]]> : tensor<3x2xcomplex<f64>>
  check.expect_almost_eq_const %0#1, dense<[(1.258199, 0.258199), (1.451585, 0.017298)]> : tensor<2xcomplex<f64>>
  return
}

// -----

func.func @ungqr() {
  %a = stablehlo.constant dense<[
    [(-3.872983, 0.0), (-0.516398, -2.32379)],
    [(0.590761, -0.121232), (3.91578, 0.0)],
    [(-0.080821, -0.393841), (-0.580877, -0.200476)]]> : tensor<3x2xcomplex<f64>>
  %taus = stablehlo.constant dense<[(1.258199, 0.258199), (1.451585, 0.017298)]> : tensor<2xcomplex<f64>>
  %0 = stablehlo.custom_call @lapack_zungqr_ffi(%a, %taus)
    : (tensor<3x2xcomplex<f64>>, tensor<2xcomplex<f64>>) -> (tensor<3x2xcomplex<f64>>)
  check.expect_almost_eq_const %0, dense<[
    [(-0.258199, -0.258199), (0.62993, -0.187276)],
    [(-0.774597, 0.0), (-0.102151, -0.204302)],
    [(0.0, 0.516398), (0.715055, 0.068101)]]> : tensor<3x2xcomplex<f64>>
  return
}

// -----

func.func @ormqr() {
  %a = stablehlo.constant dense<[
    [-4.582576, -3.491486, -5.673665],
    [0.716515, 4.220133, 4.310403],
    [0.358258, -0.423856, 2.688856]]> : tensor<3x3xf64>
  %taus = stablehlo.constant dense<[1.218218, 1.695412, 0.0]> : tensor<3xf64>
  %c = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 5.0, 7.0]]> : tensor<3x3xf64>
  %0 = stablehlo.custom_call @lapack_dormqr_ffi(%a, %taus, %c) {
    mhlo.backend_config = {left = true, transpose = true}}
    : (tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64>) -> (tensor<3x3xf64>)
  check.expect_almost_eq_const %0, dense<[
    [-4.582576, -3.491486, -5.673665],
    [0.0, 4.220133, 4.310403],
    [0.0, 0.0, 2.688856]]> : tensor<3x3xf64>
  return
}

// -----

func.func @geqp3() {
  %a = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 5.0, 7.0]]> : tensor<3x3xf64>
  %order = stablehlo.constant dense<[0, 0, 0]> : tensor<3xi32>
  %0:3 = stablehlo.custom_call @lapack_dgeqp3_ffi(%a, %order)
    : (tensor<3x3xf64>, tensor<3xi32>) -> (tensor<3x3xf64>, tensor<3xi32>, tensor<3xf64>)
  check.expect_almost_eq_const %0#0, dense<[
    [-7.615773, -3.413967, -4.989644],
    [0.393919, -3.056931, 0.338406],
    [0.919145, -0.3868, -2.233591]]> : tensor<3x3xf64>
  check.expect_eq_const %0#1, dense<[3, 1, 2]> : tensor<3xi32>
  check.expect_almost_eq_const %0#2, dense<[1.0, 1.739713, 0.0]> : tensor<3xf64>
  return
}

// -----

func.func @gehrd() {
  %a = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 5.0, 7.0]]> : tensor<3x3xf64>
  %0:3 = stablehlo.custom_call @lapack_dgehrd_ffi(%a) {
    mhlo.backend_config = {low = 1 : i32, high = 3 : i32}}
    : (tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<2xf64>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[
    [1.0, -1.788854, -0.894427],
    [-4.472136, 5.4, -3.8],
    [0.236068, -5.8, 2.6]]> : tensor<3x3xf64>
  check.expect_almost_eq_const %0#1, dense<[1.894427, 0.0]> : tensor<2xf64>
  check.expect_eq_const %0#2, dense<0> : tensor<i32>
  return
}

// -----

func.func @sytrd() {
  %a = stablehlo.constant dense<[[3.0, 2.0, 1.0], [2.0, 4.0, 2.0], [1.0, 2.0, 6.0]]> : tensor<3x3xf64>
  %0:5 = stablehlo.custom_call @lapack_dsytrd_ffi(%a) {
    mhlo.backend_config = {uplo = 85 : ui8}}
    : (tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<3xf64>, tensor<2xf64>, tensor<2xf64>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[
    [1.6, -0.8, 0.236068],
    [2.0, 5.4, -2.236068],
    [1.0, 2.0, 6.0]]> : tensor<3x3xf64>
  check.expect_almost_eq_const %0#1, dense<[1.6, 5.4, 6.0]> : tensor<3xf64>
  check.expect_almost_eq_const %0#2, dense<[-0.8, -2.236068]> : tensor<2xf64>
  check.expect_almost_eq_const %0#3, dense<[0.0, 1.894427]> : tensor<2xf64>
  check.expect_eq_const %0#4, dense<0> : tensor<i32>
  return
}

// -----

func.func @syevd() {
  %a = stablehlo.constant dense<[[2.0, 0.0, 0.0], [1.0, 3.0, 0.0], [0.0, 1.0, 5.0]]> : tensor<3x3xf64>
  %0:3 = stablehlo.custom_call @lapack_dsyevd_ffi(%a) {
    mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8}}
    : (tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<3xf64>, tensor<i32>)
  %size0 = stablehlo.abs %0#0 : (tensor<3x3xf64>) -> tensor<3x3xf64>
  check.expect_almost_eq_const %size0, dense<[
    [0.809712, 0.574427, 0.12],
    [0.566498, 0.711785, 0.415261],
    [0.153123, 0.404222, 0.901753]]> : tensor<3x3xf64>
  check.expect_almost_eq_const %0#1, dense<[1.300372, 3.239123, 5.460505]> : tensor<3xf64>
  check.expect_eq_const %0#2, dense<0> : tensor<i32>
  return
}

// -----

func.func @gesdd() {
  %a = stablehlo.constant dense<[
    [(1.0, 1.0), (2.0, 0.0)],
    [(3.0, 0.0), (0.0, 1.0)],
    [(0.0, -2.0), (4.0, 0.0)]]> : tensor<3x2xcomplex<f64>>
  %0:5 = stablehlo.custom_call @lapack_zgesdd_ffi(%a) {
    mhlo.backend_config = {mode = 83 : ui8}}
    : (tensor<3x2xcomplex<f64>>) -> (tensor<3x2xcomplex<f64>>, tensor<2xf64>, tensor<3x2xcomplex<f64>>, tensor<2x2xcomplex<f64>>, tensor<i32>)
  check.expect_almost_eq_const %0#1, dense<[5.262638, 2.881777]> : tensor<2xf64>
  %size2 = stablehlo.abs %0#2 : (tensor<3x2xcomplex<f64>>) -> tensor<3x2xf64>
  check.expect_almost_eq_const %size2, dense<[
    [0.25953, 0.705593],
    [0.486208, 0.644807],
    [0.834414, 0.293875]]> : tensor<3x2xf64>
  %size3 = stablehlo.abs %0#3 : (tensor<2x2xcomplex<f64>>) -> tensor<2x2xf64>
  check.expect_almost_eq_const %size3, dense<[[0.587611, 0.809143], [0.809143, 0.587611]]> : tensor<2x2xf64>
  check.expect_eq_const %0#4, dense<0> : tensor<i32>
  return
}

// -----

func.func @gesdd_completes_the_vectors_of_a_tall_matrix() {
  %a = stablehlo.constant dense<[[1.0], [2.0], [2.0]]> : tensor<3x1xf32>
  %0:5 = stablehlo.custom_call @lapack_sgesdd_ffi(%a) {
    mhlo.backend_config = {mode = 65 : ui8}}
    : (tensor<3x1xf32>) -> (tensor<3x1xf32>, tensor<1xf32>, tensor<3x3xf32>, tensor<1x1xf32>, tensor<i32>)
  check.expect_almost_eq_const %0#1, dense<3.0> : tensor<1xf32>
  %gram = stablehlo.dot_general %0#2, %0#2, contracting_dims = [0] x [0]
    : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  check.expect_almost_eq_const %gram, dense<[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]> : tensor<3x3xf32>
  return
}

// -----

func.func @geev_of_a_conjugate_pair() {
  %a = stablehlo.constant dense<[[0.0, -4.0], [1.0, 0.0]]> : tensor<2x2xf32>
  %0:5 = stablehlo.custom_call @lapack_sgeev_ffi(%a) {
    mhlo.backend_config = {compute_left = 86 : ui8, compute_right = 86 : ui8}}
    : (tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[0.0, 0.0]> : tensor<2xf32>
  check.expect_almost_eq_const %0#1, dense<[2.0, -2.0]> : tensor<2xf32>
  %size2 = stablehlo.abs %0#2 : (tensor<2x2xcomplex<f32>>) -> tensor<2x2xf32>
  check.expect_almost_eq_const %size2, dense<[[0.447214, 0.447214], [0.894427, 0.894427]]> : tensor<2x2xf32>
  %size3 = stablehlo.abs %0#3 : (tensor<2x2xcomplex<f32>>) -> tensor<2x2xf32>
  check.expect_almost_eq_const %size3, dense<[[0.894427, 0.894427], [0.447214, 0.447214]]> : tensor<2x2xf32>
  check.expect_eq_const %0#4, dense<0> : tensor<i32>
  return
}

// -----

// Beside a conjugate pair, the eigenvalue 1 is ninefold and has one vector. Plain substitution overflows.
func.func @geev_of_a_defective_matrix() {
  %a = stablehlo.constant dense<[
    [0.0, -4.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [1.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [1.0, 1.0, 3.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]]> : tensor<12x12xf32>
  %0:5 = stablehlo.custom_call @lapack_sgeev_ffi(%a) {
    mhlo.backend_config = {compute_left = 86 : ui8, compute_right = 86 : ui8}}
    : (tensor<12x12xf32>) -> (tensor<12xf32>, tensor<12xf32>, tensor<12x12xcomplex<f32>>, tensor<12x12xcomplex<f32>>, tensor<i32>)
  check.expect_eq_const %0#4, dense<0> : tensor<i32>
  %complex = stablehlo.convert %a : (tensor<12x12xf32>) -> tensor<12x12xcomplex<f32>>
  %values = stablehlo.complex %0#0, %0#1 : tensor<12xcomplex<f32>>
  %negated = stablehlo.negate %0#1 : tensor<12xf32>
  %conjugates = stablehlo.complex %0#0, %negated : tensor<12xcomplex<f32>>
  %right_image = stablehlo.dot_general %complex, %0#3, contracting_dims = [1] x [0]
    : (tensor<12x12xcomplex<f32>>, tensor<12x12xcomplex<f32>>) -> tensor<12x12xcomplex<f32>>
  %right_values = stablehlo.broadcast_in_dim %values, dims = [1] : (tensor<12xcomplex<f32>>) -> tensor<12x12xcomplex<f32>>
  %right_scaled = stablehlo.multiply %0#3, %right_values : tensor<12x12xcomplex<f32>>
  %right_error = stablehlo.subtract %right_image, %right_scaled : tensor<12x12xcomplex<f32>>
  %right_distance = stablehlo.abs %right_error : (tensor<12x12xcomplex<f32>>) -> tensor<12x12xf32>
  check.expect_almost_eq_const %right_distance, dense<0.0> : tensor<12x12xf32>
  %right_sizes = stablehlo.abs %0#3 : (tensor<12x12xcomplex<f32>>) -> tensor<12x12xf32>
  %right_lengths = stablehlo.dot_general %right_sizes, %right_sizes, batching_dims = [1] x [1], contracting_dims = [0] x [0]
    : (tensor<12x12xf32>, tensor<12x12xf32>) -> tensor<12xf32>
  check.expect_almost_eq_const %right_lengths, dense<1.0> : tensor<12xf32>
  %left_image = stablehlo.dot_general %complex, %0#2, contracting_dims = [0] x [0]
    : (tensor<12x12xcomplex<f32>>, tensor<12x12xcomplex<f32>>) -> tensor<12x12xcomplex<f32>>
  %left_values = stablehlo.broadcast_in_dim %conjugates, dims = [1] : (tensor<12xcomplex<f32>>) -> tensor<12x12xcomplex<f32>>
  %left_scaled = stablehlo.multiply %0#2, %left_values : tensor<12x12xcomplex<f32>>
  %left_error = stablehlo.subtract %left_image, %left_scaled : tensor<12x12xcomplex<f32>>
  %left_distance = stablehlo.abs %left_error : (tensor<12x12xcomplex<f32>>) -> tensor<12x12xf32>
  check.expect_almost_eq_const %left_distance, dense<0.0> : tensor<12x12xf32>
  %left_sizes = stablehlo.abs %0#2 : (tensor<12x12xcomplex<f32>>) -> tensor<12x12xf32>
  %left_lengths = stablehlo.dot_general %left_sizes, %left_sizes, batching_dims = [1] x [1], contracting_dims = [0] x [0]
    : (tensor<12x12xf32>, tensor<12x12xf32>) -> tensor<12xf32>
  check.expect_almost_eq_const %left_lengths, dense<1.0> : tensor<12xf32>
  return
}

// -----

func.func @gees() {
  %a = stablehlo.constant dense<[[1.0, 2.0], [3.0, 2.0]]> : tensor<2x2xf64>
  %0:6 = stablehlo.custom_call @lapack_dgees_ffi(%a) {
    mhlo.backend_config = {mode = 86 : ui8, sort = 78 : ui8}}
    : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2x2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<i32>, tensor<i32>)
  %size0 = stablehlo.abs %0#0 : (tensor<2x2xf64>) -> tensor<2x2xf64>
  check.expect_almost_eq_const %size0, dense<[[1.0, 1.0], [0.0, 4.0]]> : tensor<2x2xf64>
  %size1 = stablehlo.abs %0#1 : (tensor<2x2xf64>) -> tensor<2x2xf64>
  check.expect_almost_eq_const %size1, dense<[[0.707107, 0.707107], [0.707107, 0.707107]]> : tensor<2x2xf64>
  check.expect_almost_eq_const %0#2, dense<[-1.0, 4.0]> : tensor<2xf64>
  check.expect_almost_eq_const %0#3, dense<[0.0, 0.0]> : tensor<2xf64>
  check.expect_eq_const %0#4, dense<0> : tensor<i32>
  check.expect_eq_const %0#5, dense<0> : tensor<i32>
  return
}

// -----

func.func @syevd_of_nan() {
  %a = stablehlo.constant dense<[[1.0, 0x7FC00000], [0x7FC00000, 1.0]]> : tensor<2x2xf32>
  %0:3 = stablehlo.custom_call @lapack_ssyevd_ffi(%a) {
    mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8}}
    : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[[0x7FC00000, 0x7FC00000], [0x7FC00000, 0x7FC00000]]> : tensor<2x2xf32>
  check.expect_almost_eq_const %0#1, dense<[0x7FC00000, 0x7FC00000]> : tensor<2xf32>
  check.expect_eq_const %0#2, dense<1> : tensor<i32>
  return
}

// -----

func.func @gesdd_of_nan() {
  %a = stablehlo.constant dense<[[1.0, 0x7FC00000], [0x7FC00000, 1.0]]> : tensor<2x2xf32>
  %0:5 = stablehlo.custom_call @lapack_sgesdd_ffi(%a) {
    mhlo.backend_config = {mode = 65 : ui8}}
    : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<i32>)
  check.expect_almost_eq_const %0#1, dense<[0x7FC00000, 0x7FC00000]> : tensor<2xf32>
  check.expect_almost_eq_const %0#2, dense<[[0x7FC00000, 0x7FC00000], [0x7FC00000, 0x7FC00000]]> : tensor<2x2xf32>
  check.expect_almost_eq_const %0#3, dense<[[0x7FC00000, 0x7FC00000], [0x7FC00000, 0x7FC00000]]> : tensor<2x2xf32>
  check.expect_eq_const %0#4, dense<1> : tensor<i32>
  return
}

// -----

func.func @geev_of_nan() {
  %a = stablehlo.constant dense<[[1.0, 0x7FC00000], [0x7FC00000, 1.0]]> : tensor<2x2xf32>
  %0:5 = stablehlo.custom_call @lapack_sgeev_ffi(%a) {
    mhlo.backend_config = {compute_left = 78 : ui8, compute_right = 78 : ui8}}
    : (tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>, tensor<i32>)
  check.expect_almost_eq_const %0#0, dense<[0x7FC00000, 0x7FC00000]> : tensor<2xf32>
  check.expect_almost_eq_const %0#1, dense<[0x7FC00000, 0x7FC00000]> : tensor<2xf32>
  check.expect_eq_const %0#4, dense<1> : tensor<i32>
  return
}

// -----

func.func @qr_of_xla() {
  %a = stablehlo.constant dense<[[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 5.0, 7.0]]> : tensor<3x3xf64>
  %0:2 = stablehlo.custom_call @Qr(%a)
    : (tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<3xf64>)
  check.expect_almost_eq_const %0#0, dense<[
    [-4.582576, -3.491486, -5.673665],
    [0.716515, 4.220133, 4.310403],
    [0.358258, -0.423856, 2.688856]]> : tensor<3x3xf64>
  check.expect_almost_eq_const %0#1, dense<[1.218218, 1.695412, 0.0]> : tensor<3xf64>
  return
}

// -----

func.func @householder_product_of_xla() {
  %a = stablehlo.constant dense<[
    [(-3.872983, 0.0), (-0.516398, -2.32379)],
    [(0.590761, -0.121232), (3.91578, 0.0)],
    [(-0.080821, -0.393841), (-0.580877, -0.200476)]]> : tensor<3x2xcomplex<f64>>
  %taus = stablehlo.constant dense<[(1.258199, 0.258199), (1.451585, 0.017298)]> : tensor<2xcomplex<f64>>
  %0 = stablehlo.custom_call @ProductOfElementaryHouseholderReflectors(%a, %taus)
    : (tensor<3x2xcomplex<f64>>, tensor<2xcomplex<f64>>) -> (tensor<3x2xcomplex<f64>>)
  check.expect_almost_eq_const %0, dense<[
    [(-0.258199, -0.258199), (0.62993, -0.187276)],
    [(-0.774597, 0.0), (-0.102151, -0.204302)],
    [(0.0, 0.516398), (0.715055, 0.068101)]]> : tensor<3x2xcomplex<f64>>
  return
}

// -----

func.func @eigh_of_xla() {
  %a = stablehlo.constant dense<[[2.0, 1.0, 0.0], [0.0, 3.0, 1.0], [0.0, 0.0, 5.0]]> : tensor<3x3xf64>
  %0:2 = stablehlo.custom_call @Eigh(%a) {
    backend_config = "0,1,100,1e-6"}
    : (tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<3xf64>)
  %size0 = stablehlo.abs %0#0 : (tensor<3x3xf64>) -> tensor<3x3xf64>
  check.expect_almost_eq_const %size0, dense<[
    [0.809712, 0.574427, 0.12],
    [0.566498, 0.711785, 0.415261],
    [0.153123, 0.404222, 0.901753]]> : tensor<3x3xf64>
  check.expect_almost_eq_const %0#1, dense<[1.300372, 3.239123, 5.460505]> : tensor<3xf64>
  return
}
