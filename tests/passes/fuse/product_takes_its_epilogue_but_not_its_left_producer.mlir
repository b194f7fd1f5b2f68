func.func @main(%x: tensor<64x48xf32>, %w: tensor<48x80xbf16>) -> tensor<80x64xf32> {
  %left = stablehlo.tanh %x : tensor<64x48xf32>
  %right = stablehlo.convert %w : (tensor<48x80xbf16>) -> tensor<48x80xf32>
  %dot = stablehlo.dot_general %left, %right, contracting_dims = [1] x [0] : (tensor<64x48xf32>, tensor<48x80xf32>) -> tensor<64x80xf32>
  %abs = stablehlo.abs %dot : tensor<64x80xf32>
  %y = stablehlo.transpose %abs, dims = [1, 0] : (tensor<64x80xf32>) -> tensor<80x64xf32>
  return %y : tensor<80x64xf32>
}
