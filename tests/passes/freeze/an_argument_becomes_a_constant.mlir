module attributes {loom.frozen = {arg1 = dense<[1.0, 2.0]> : tensor<2xf32>}} {
  func.func @main(%x: tensor<2xf32>, %w: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
    %p = stablehlo.multiply %x, %w : tensor<2xf32>
    %y = stablehlo.add %p, %b : tensor<2xf32>
    return %y : tensor<2xf32>
  }
}
