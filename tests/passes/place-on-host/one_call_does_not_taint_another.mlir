func.func @main(%data: tensor<1xi32>, %size: tensor<1xi32>) -> (tensor<1xi32>, tensor<?xi32>) {
  %0 = call @double(%data) : (tensor<1xi32>) -> tensor<1xi32>
  %1 = call @double(%size) : (tensor<1xi32>) -> tensor<1xi32>
  %2 = stablehlo.dynamic_iota %1, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %0, %2 : tensor<1xi32>, tensor<?xi32>
}
func.func private @double(%x: tensor<1xi32>) -> tensor<1xi32> {
  %0 = stablehlo.add %x, %x : tensor<1xi32>
  return %0 : tensor<1xi32>
}
