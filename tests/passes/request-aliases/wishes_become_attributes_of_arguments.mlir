module attributes {loom.aliases = [{argument = 1, kind = "must", result = 0}], loom.pass_through} {
  func.func @main(%x: tensor<8xf32>, %y: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
    %sum = stablehlo.add %x, %y : tensor<8xf32>
    return %sum, %x : tensor<8xf32>, tensor<8xf32>
  }
}
