// One vector kernel, and a host program that calls it.
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<4096xf32>, %y: tensor<4096xf32>) -> tensor<4096xf32> {
    %0 = stablehlo.multiply %x, %x : tensor<4096xf32>
    %1 = stablehlo.add %0, %y : tensor<4096xf32>
    return %1 : tensor<4096xf32>
  }
}
