// The expected values are NumPy's.

func.func @batched() {
  %x = stablehlo.constant dense<[
    [(1.0, 0.0), (0.0, 2.0), (3.0, 0.0)],
    [(4.0, 0.0), (5.0, 0.0), (0.0, -6.0)]]> : tensor<2x3xcomplex<f32>>
  %0 = stablehlo.fft %x, type = FFT, length = [3]
    : (tensor<2x3xcomplex<f32>>) -> (tensor<2x3xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[
    [(4.0, 2.0), (1.232051, 1.598076), (-2.232051, -3.598076)],
    [(9.0, -6.0), (6.696152, -1.330127), (-3.696152, 7.330127)]]> : tensor<2x3xcomplex<f32>>
  return
}

// -----

func.func @inverse_of_rank_two() {
  %x = stablehlo.constant dense<[
    [(1.0, 0.0), (0.0, 2.0), (3.0, 0.0)],
    [(4.0, 0.0), (5.0, 0.0), (0.0, -6.0)]]> : tensor<2x3xcomplex<f32>>
  %0 = stablehlo.fft %x, type = IFFT, length = [2, 3]
    : (tensor<2x3xcomplex<f32>>) -> (tensor<2x3xcomplex<f32>>)
  check.expect_almost_eq_const %0, dense<[
    [(2.166667, -0.666667), (-0.988034, 0.622008), (1.321367, 0.044658)],
    [(-0.833333, 1.333333), (0.244017, -1.821367), (-0.910684, 0.488034)]]> : tensor<2x3xcomplex<f32>>
  return
}

// -----

func.func @real_of_rank_two() {
  %x = stablehlo.constant dense<[
    [1.0, 2.0, 3.0, 5.0],
    [0.0, -1.0, 4.0, 2.0],
    [7.0, 1.0, 1.0, 0.0]]> : tensor<3x4xf64>
  %0 = stablehlo.fft %x, type = RFFT, length = [3, 4]
    : (tensor<3x4xf64>) -> (tensor<3x3xcomplex<f64>>)
  check.expect_almost_eq_const %0, dense<[
    [(25.0, 0.0), (0.0, 5.0), (7.0, 0.0)],
    [(4.0, 3.464102), (0.464102, 10.660254), (-8.0, 3.464102)],
    [(4.0, -3.464102), (-6.464102, -6.660254), (-8.0, -3.464102)]]> : tensor<3x3xcomplex<f64>>
  return
}

// -----

func.func @inverse_real_of_odd_length() {
  %x = stablehlo.constant dense<[
    [(1.0, 0.0), (0.0, 2.0), (3.0, 0.0)],
    [(4.0, 0.0), (5.0, 0.0), (0.0, -6.0)]]> : tensor<2x3xcomplex<f32>>
  %0 = stablehlo.fft %x, type = IRFFT, length = [5]
    : (tensor<2x3xcomplex<f32>>) -> (tensor<2x5xf32>)
  check.expect_almost_eq_const %0, dense<[
    [1.4, -1.531666, 0.100592, 1.041049, -0.009975],
    [2.8, 2.828719, -3.10057, 1.464502, 0.007349]]> : tensor<2x5xf32>
  return
}

// -----

func.func @inverse_real_ignores_impossible_imaginary_parts() {
  %x = stablehlo.constant dense<[
    [(1.0, 0.0), (0.0, 2.0), (3.0, 0.0)],
    [(4.0, 0.0), (5.0, 0.0), (0.0, -6.0)]]> : tensor<2x3xcomplex<f32>>
  %0 = stablehlo.fft %x, type = IRFFT, length = [2, 4]
    : (tensor<2x3xcomplex<f32>>) -> (tensor<2x4xf32>)
  check.expect_almost_eq_const %0, dense<[[2.25, -0.25, -0.25, 0.75], [-1.25, -1.25, 1.25, -0.25]]> : tensor<2x4xf32>
  return
}
