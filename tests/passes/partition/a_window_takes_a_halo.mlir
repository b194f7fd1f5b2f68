// passes: --import-shardings --expand --propagate-shardings --insert-reshards --partition --simplify
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<1x4096x1xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}, {}]>}, %taps: tensor<3x1x1xf32>) -> tensor<1x4096x1xf32> {
  %0 = stablehlo.convolution(%x, %taps) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[1, 1]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4096x1xf32>, tensor<3x1x1xf32>) -> tensor<1x4096x1xf32>
  return %0 : tensor<1x4096x1xf32>
}
