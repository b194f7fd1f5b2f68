// passes: --import-shardings --expand --propagate-shardings --insert-reshards
sdy.mesh @mesh = <["x"=2]>
func.func @main(%batch: tensor<4096x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>},
                %weights: tensor<64x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> tensor<4096x64xf32> {
  %0 = stablehlo.dot_general %batch, %weights, contracting_dims = [1] x [0] : (tensor<4096x64xf32>, tensor<64x64xf32>) -> tensor<4096x64xf32>
  return %0 : tensor<4096x64xf32>
}
