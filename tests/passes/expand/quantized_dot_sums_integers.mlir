// passes: --expand --simplify
!q = !quant.uniform<i8:f32, 0.5>
!qsum = !quant.uniform<i32:f32, 0.25>
func.func @main(%x: tensor<2x8x!q>, %w: tensor<8x4x!q>) -> tensor<2x4x!qsum> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<2x8x!q>, tensor<8x4x!q>) -> tensor<2x4x!qsum>
  return %0 : tensor<2x4x!qsum>
}
