// Batch normalisation.
// The expected values are those of XLA's CPU backend (jaxlib 0.10.2).

// Inference.
func.func @main() {
  %x = stablehlo.constant dense<[[[-3.0, -8.0, 7.0], [-9.0, 1.0, 6.0]], [[-8.0, -8.0, -3.0],
      [3.0, 7.0, 9.0]]]> : tensor<2x2x3xf32>
  %scale = stablehlo.constant dense<[4.0, 4.0]> : tensor<2xf32>
  %offset = stablehlo.constant dense<[3.0, -2.0]> : tensor<2xf32>
  %mean = stablehlo.constant dense<[-7.0, 6.0]> : tensor<2xf32>
  %variance = stablehlo.constant dense<[2.0, 7.0]> : tensor<2xf32>
  %y = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance)
      {epsilon = 0.001 : f32, feature_index = 1 : i64}
      : (tensor<2x2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2x3xf32>
  check.expect_almost_eq_const %y, dense<[[[14.310881, 0.17227936, 42.58808],
      [-24.676249, -9.558749, -2.0000002]], [[0.17227936, 0.17227936, 14.310881],
      [-6.5352497, -0.48825037, 2.5352492]]]> : tensor<2x2x3xf32>
  return
}

// -----

// Training.
func.func @main() {
  %x = stablehlo.constant dense<[[[-4.0, -3.0, -9.0], [-5.0, -7.0, 5.0]], [[-8.0, -9.0, -4.0],
      [-2.0, 7.0, 9.0]]]> : tensor<2x2x3xf32>
  %scale = stablehlo.constant dense<[2.0, -3.0]> : tensor<2xf32>
  %offset = stablehlo.constant dense<[9.0, -9.0]> : tensor<2xf32>
  %y:3 = "stablehlo.batch_norm_training"(%x, %scale, %offset)
      {epsilon = 0.001 : f32, feature_index = 1 : i64}
      : (tensor<2x2x3xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x2x3xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_almost_eq_const %y#0, dense<[[[10.703186, 11.489271, 6.7727575],
      [-5.9778833, -4.9977374, -10.8786125]], [[7.558843, 6.7727575, 10.703186],
      [-7.4481025, -11.858759, -12.838904]]]> : tensor<2x2x3xf32>
  check.expect_almost_eq_const %y#1, dense<[-6.166667, 1.1666667]> : tensor<2xf32>
  check.expect_almost_eq_const %y#2, dense<[6.472219, 37.47222]> : tensor<2xf32>
  return
}

// -----

// The gradient.
func.func @main() {
  %x = stablehlo.constant dense<[[[2.0, 0.0, -4.0], [-8.0, -8.0, 9.0]], [[8.0, 8.0, 9.0],
      [-2.0, 9.0, 5.0]]]> : tensor<2x2x3xf32>
  %scale = stablehlo.constant dense<[2.0, -3.0]> : tensor<2xf32>
  %mean = stablehlo.constant dense<[3.0, 0.0]> : tensor<2xf32>
  %variance = stablehlo.constant dense<[20.0, 31.0]> : tensor<2xf32>
  %dy = stablehlo.constant dense<[[[-5.0, 4.0, -4.0], [-9.0, 9.0, -8.0]], [[5.0, 0.0, -5.0],
      [-1.0, 4.0, 3.0]]]> : tensor<2x2x3xf32>
  %y:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %dy)
      {epsilon = 0.001 : f32, feature_index = 1 : i64}
      : (tensor<2x2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x2x3xf32>)
      -> (tensor<2x2x3xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_almost_eq_const %y#0, dense<[[[-1.8037195, 2.3403504, -0.998773],
      [5.109965, -4.5885663, 3.635517]], [[2.3105607, 0.07454864, -2.2210875],
      [0.46928024, -2.8301706, -2.0712128]]]> : tensor<2x2x3xf32>
  check.expect_almost_eq_const %y#1, dense<[3.5776193, -3.4124458]> : tensor<2xf32>
  check.expect_almost_eq_const %y#2, dense<[-5.0, -2.0]> : tensor<2xf32>
  return
}

// -----

// The batch has more elements than the largest f16, and so has its sum.
!batch = tensor<131072x1xf16>
!feature = tensor<1xf16>

func.func @large_batch_of_halves() {
  %x = stablehlo.constant dense<2.0> : !batch
  %one = stablehlo.constant dense<1.0> : !feature
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %one, %one) {
    epsilon = 0.001 : f32, feature_index = 1
  } : (!batch, !feature, !feature) -> (!batch, !feature, !feature)
  check.expect_eq_const %y, dense<1.0> : !batch
  check.expect_eq_const %mean, dense<2.0> : !feature
  check.expect_eq_const %variance, dense<0.0> : !feature
  return
}
