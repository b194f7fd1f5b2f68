// passes: --settle-aliases --alias
// An alias that cannot hold.
// error below
func.func @main(%x: tensor<1024xf32> {tf.aliasing_output = 0 : i32}) -> (tensor<4xf32>) {
  %0 = "loom.fusion"(%x) ({
  ^bb0(%p: tensor<1024xf32>):
    %y = stablehlo.slice %p [0:4] : (tensor<1024xf32>) -> tensor<4xf32>
    loom.yield %y : tensor<4xf32>
  }) : (tensor<1024xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
