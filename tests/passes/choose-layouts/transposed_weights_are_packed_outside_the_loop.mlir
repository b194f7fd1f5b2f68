// passes: --choose-layouts --simplify
func.func @main(%x: tensor<4x16xf32>, %w: tensor<16x16xf32>, %again: tensor<i1>) -> tensor<4x16xf32> {
  %0 = stablehlo.while(%h = %x) : tensor<4x16xf32>
  cond {
    stablehlo.return %again : tensor<i1>
  } do {
    %1 = stablehlo.dot_general %h, %w, contracting_dims = [1] x [1] : (tensor<4x16xf32>, tensor<16x16xf32>) -> tensor<4x16xf32>
    stablehlo.return %1 : tensor<4x16xf32>
  }
  return %0 : tensor<4x16xf32>
}
