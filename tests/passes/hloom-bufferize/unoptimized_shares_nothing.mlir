// At -O0 every value has a place of its own in the arena, and is copied to its result.
module attributes {loom.target = "x86-64-v3", loom.optimize = false} {
  func.func @main(%x: tensor<128xf32>) -> tensor<128xf32> {
    %0 = stablehlo.negate %x : tensor<128xf32>
    %1 = stablehlo.abs %0 : tensor<128xf32>
    %2 = stablehlo.sqrt %1 : tensor<128xf32>
    return %2 : tensor<128xf32>
  }
}
