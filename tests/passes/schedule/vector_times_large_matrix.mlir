// passes: --hloom-optimize
func.func @main(%x: tensor<1x2048xbf16>, %w: tensor<2048x1024xbf16>) -> tensor<1x1024xbf16> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<1x2048xbf16>, tensor<2048x1024xbf16>) -> tensor<1x1024xbf16>
  return %0 : tensor<1x1024xbf16>
}
