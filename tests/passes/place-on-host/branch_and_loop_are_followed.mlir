func.func @main(%which: tensor<i1>, %go: tensor<i1>, %a: tensor<1xi32>, %b: tensor<1xi32>) -> tensor<?xi32> {
  %size = "stablehlo.if"(%which) ({
    stablehlo.return %a : tensor<1xi32>
  }, {
    stablehlo.return %b : tensor<1xi32>
  }) : (tensor<i1>) -> tensor<1xi32>
  %end:2 = stablehlo.while(%again = %go, %kept = %size) : tensor<i1>, tensor<1xi32>
  cond {
    stablehlo.return %again : tensor<i1>
  } do {
    %stop = stablehlo.not %again : tensor<i1>
    stablehlo.return %stop, %kept : tensor<i1>, tensor<1xi32>
  }
  %0 = stablehlo.dynamic_iota %end#1, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
