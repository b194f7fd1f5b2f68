// passes: --target=cuda:sm_90 --choose-layouts
func.func @main(%x: tensor<64x32x32x64xbf16>, %w: tensor<3x3x64x64xbf16>) -> tensor<64x30x30x64xbf16> {
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<64x32x32x64xbf16>, tensor<3x3x64x64xbf16>) -> tensor<64x30x30x64xbf16>
  return %y : tensor<64x30x30x64xbf16>
}
