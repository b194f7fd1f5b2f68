func.func @main(%x: tensor<8xf32> {jax.buffer_donor = true}, %y: tensor<9xf32> {jax.buffer_donor = true}) -> tensor<8xf32> {
  %twice = stablehlo.add %x, %x : tensor<8xf32>
  return %twice : tensor<8xf32>
}
