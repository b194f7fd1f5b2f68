// passes: --import-shardings --expand --propagate-shardings
sdy.mesh @mesh = <["x"=2]>
func.func @main(%late: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}p1, {}]>},
                %early: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}p0]>},
                %grouped: tensor<4x4xf32>,
                %closed: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %0 = stablehlo.add %late, %early : tensor<4x4xf32>
  %1 = stablehlo.multiply %grouped, %closed : tensor<4x4xf32>
  sdy.sharding_group %0 group_id=0 : tensor<4x4xf32>
  sdy.sharding_group %1 group_id=0 : tensor<4x4xf32>
  return %0, %1 : tensor<4x4xf32>, tensor<4x4xf32>
}
