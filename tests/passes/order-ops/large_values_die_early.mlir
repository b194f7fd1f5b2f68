// Each slice follows its producer at once.
func.func @main(%x: tensor<1024xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = "loom.fusion"(%x) ({
  ^bb0(%p: tensor<1024xf32>):
    %y = stablehlo.reverse %p, dims = [0] : tensor<1024xf32>
    loom.yield %y : tensor<1024xf32>
  }) : (tensor<1024xf32>) -> tensor<1024xf32>
  %1 = "loom.fusion"(%x) ({
  ^bb0(%p: tensor<1024xf32>):
    %y = stablehlo.negate %p : tensor<1024xf32>
    loom.yield %y : tensor<1024xf32>
  }) {overwrites = array<i64: 0, 0>} : (tensor<1024xf32>) -> tensor<1024xf32>
  %2 = "loom.fusion"(%0) ({
  ^bb0(%p: tensor<1024xf32>):
    %y = stablehlo.slice %p [0:4] : (tensor<1024xf32>) -> tensor<4xf32>
    loom.yield %y : tensor<4xf32>
  }) : (tensor<1024xf32>) -> tensor<4xf32>
  %3 = "loom.fusion"(%1) ({
  ^bb0(%p: tensor<1024xf32>):
    %y = stablehlo.slice %p [0:4] : (tensor<1024xf32>) -> tensor<4xf32>
    loom.yield %y : tensor<4xf32>
  }) : (tensor<1024xf32>) -> tensor<4xf32>
  return %2, %3 : tensor<4xf32>, tensor<4xf32>
}
