func.func @main(%go: tensor<i1>, %first: tensor<1xi32>) -> tensor<?xi32> {
  %end = stablehlo.while(%size = %first) : tensor<1xi32>
  cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %size, %size : tensor<1xi32>
    stablehlo.return %next : tensor<1xi32>
  }
  // error below
  %0 = stablehlo.dynamic_iota %end, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
