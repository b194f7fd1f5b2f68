// A composite that wraps a CHLO op becomes the op; any other becomes its decomposition.
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = call @negate(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.composite "example.negate" %0 {decomposition = @negate} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = stablehlo.composite "chlo.erf" %1 {decomposition = @negate} : (tensor<4xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}
func.func private @negate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.negate %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
