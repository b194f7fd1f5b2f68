sdy.mesh @mesh = <["x"=1]> {stablehlo.mesh = {axes = []}}
func.func @main(%x: tensor<2xf32> {jax.buffer_donor = true, sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<2xf32> {
  %0 = sdy.sharding_constraint %x <@mesh, [{"x", ?}p1], replicated={}> : tensor<2xf32>
  sdy.sharding_group %0 group_id=1 : tensor<2xf32>
  %1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{}]>] manual_axes={"x"} (%shard: tensor<2xf32>) {
    %2 = stablehlo.negate %shard {sdy.sharding_rule = #sdy.op_sharding_rule<([i])->([i]) {i=2}>} : tensor<2xf32>
    %3 = "sdy.reshard"(%2) <{sharding = #sdy.sharding<@mesh, [{}]>}> : (tensor<2xf32>) -> tensor<2xf32>
    sdy.return %3 : tensor<2xf32>
  } : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
