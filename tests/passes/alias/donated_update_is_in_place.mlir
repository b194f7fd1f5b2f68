// passes: --settle-aliases --alias
// No copy.
func.func @main(%x: tensor<1024xf32> {tf.aliasing_output = 0 : i32}, %u: tensor<4xf32>, %i: tensor<i32>) -> (tensor<1024xf32>) {
  %0 = "loom.fusion"(%x, %u, %i) ({
  ^bb0(%p: tensor<1024xf32>, %q: tensor<4xf32>, %r: tensor<i32>):
    %y = stablehlo.dynamic_update_slice %p, %q, %r : (tensor<1024xf32>, tensor<4xf32>, tensor<i32>) -> tensor<1024xf32>
    loom.yield %y : tensor<1024xf32>
  }) {updates = array<i64: 0>} : (tensor<1024xf32>, tensor<4xf32>, tensor<i32>) -> tensor<1024xf32>
  return %0 : tensor<1024xf32>
}
