// passes: --target=rocm:gfx942 --hloom-gpu
// A kernel of ROCDL ops, and a host program that launches it.
func.func @main(%x: tensor<4096xf32>, %y: tensor<4096xf32>) -> tensor<4096xf32> {
  %0 = stablehlo.multiply %x, %x : tensor<4096xf32>
  %1 = stablehlo.add %0, %y : tensor<4096xf32>
  return %1 : tensor<4096xf32>
}
