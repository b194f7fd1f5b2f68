// The reshape becomes a view, and the last kernel overwrites its operand.
func.func @main(%x: tensor<1024xf32>) -> (tensor<32x32xf32>) {
  %0 = stablehlo.reshape %x : (tensor<1024xf32>) -> tensor<32x32xf32>
  %1 = "loom.fusion"(%0) ({
  ^bb0(%p: tensor<32x32xf32>):
    %y = stablehlo.reverse %p, dims = [0] : tensor<32x32xf32>
    loom.yield %y : tensor<32x32xf32>
  }) : (tensor<32x32xf32>) -> tensor<32x32xf32>
  %2 = "loom.fusion"(%1) ({
  ^bb0(%p: tensor<32x32xf32>):
    %y = stablehlo.negate %p : tensor<32x32xf32>
    loom.yield %y : tensor<32x32xf32>
  }) {overwrites = array<i64: 0, 0>} : (tensor<32x32xf32>) -> tensor<32x32xf32>
  return %2 : tensor<32x32xf32>
}
