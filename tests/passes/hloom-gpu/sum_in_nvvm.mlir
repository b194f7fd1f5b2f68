// passes: --target=cuda:sm_90 --hloom-gpu --canonicalize --cse
func.func @main(%x: tensor<32xf32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<32xf32>, tensor<f32>) -> tensor<f32>
  return %sum : tensor<f32>
}
