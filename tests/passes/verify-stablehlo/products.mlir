// passes: --split-input-file --verify-stablehlo
func.func @dot(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @convolution(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.convolution(%x, %x) dim_numbers = [b, f]x[i, o]->[b, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @cholesky(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.cholesky %x : tensor<2x3xf32>
  return
}

// -----

func.func @fft(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.fft %x, type = RFFT, length = [4] : (tensor<2x3xf32>) -> tensor<2x3xcomplex<f32>>
  return
}
