// It stays, and the fusion gets the workspace that it needs.
func.func @main(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %0 = loom.fusion(%x) {overwrites = array<i64>, schedule = "SplitK(steps:50,parts:Loops(order:[(axis:0,task:1),(axis:1)]),join:Loops(order:[(axis:0,lanes:8)]))", updates = array<i64: -1>} : (tensor<64x100xf32>) -> tensor<64xf32> {
  ^bb0(%in: tensor<64x100xf32>):
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %sum = stablehlo.reduce(%in init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<64x100xf32>, tensor<f32>) -> tensor<64xf32>
    loom.yield %sum : tensor<64xf32>
  }
  return %0 : tensor<64xf32>
}
