// passes: --settle-aliases --alias
// Three copies, through one temporary.
func.func @main(%x: tensor<1024xf32> {tf.aliasing_output = 0 : i32}, %y: tensor<1024xf32> {tf.aliasing_output = 1 : i32}) -> (tensor<1024xf32>, tensor<1024xf32>) {
  return %y, %x : tensor<1024xf32>, tensor<1024xf32>
}
