// passes: --target=cuda:sm_90 --hloom-gpu
// A kernel of NVVM ops that loads vectors and shuffles, and a host program that launches it.
func.func @main(%x: tensor<65536x16xf32>, %zero: tensor<f32>) -> tensor<65536xf32> {
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
    : (tensor<65536x16xf32>, tensor<f32>) -> tensor<65536xf32>
  return %sum : tensor<65536xf32>
}
