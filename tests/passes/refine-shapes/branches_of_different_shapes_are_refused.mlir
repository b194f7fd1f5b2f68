module attributes {loom.arguments = [tensor<i1>, tensor<2xf32>, tensor<3xf32>]} {
  func.func @main(%which: tensor<i1>, %a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
    // error below
    %0 = "stablehlo.if"(%which) ({
      stablehlo.return %a : tensor<?xf32>
    }, {
      stablehlo.return %b : tensor<?xf32>
    }) : (tensor<i1>) -> tensor<?xf32>
    return %0 : tensor<?xf32>
  }
}
