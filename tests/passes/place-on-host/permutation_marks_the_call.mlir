func.func @main(%a: tensor<1x2x3x4xf32>) -> tensor<?x?x?x?xf32> {
  %perm = stablehlo.constant dense<[3, 1, 2, 0]> : tensor<4xi32>
  %negated = call @negate(%a) : (tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32>
  %0 = call @permute(%negated, %perm) : (tensor<1x2x3x4xf32>, tensor<4xi32>) -> tensor<?x?x?x?xf32>
  return %0 : tensor<?x?x?x?xf32>
}
func.func private @negate(%a: tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32> {
  %0 = stablehlo.negate %a : tensor<1x2x3x4xf32>
  return %0 : tensor<1x2x3x4xf32>
}
func.func private @permute(%a: tensor<1x2x3x4xf32>, %perm: tensor<4xi32>) -> tensor<?x?x?x?xf32> {
  %0 = loom.dynamic_transpose %a, %perm : (tensor<1x2x3x4xf32>, tensor<4xi32>) -> tensor<?x?x?x?xf32>
  return %0 : tensor<?x?x?x?xf32>
}
