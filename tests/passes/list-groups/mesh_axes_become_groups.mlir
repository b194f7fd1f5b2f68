sdy.mesh @grid = <["x"=2, "y"=3]> {stablehlo.mesh = {axes = [{name = "x", size = 2}, {name = "y", size = 3}]}}
func.func @main(%v: tensor<f32>) {
  %0 = "stablehlo.collective_broadcast"(%v) {replica_groups = #stablehlo.replica_group_mesh_axes<
    mesh = @grid, axes = [#stablehlo.axis_ref<name = "x">]>} : (tensor<f32>) -> tensor<f32>
  %1 = "stablehlo.collective_broadcast"(%v) {replica_groups = #stablehlo.replica_group_mesh_axes<
    mesh = @grid, axes = [#stablehlo.axis_ref<name = "y">, #stablehlo.axis_ref<name = "x">]>} : (tensor<f32>) -> tensor<f32>
  %2 = "stablehlo.collective_broadcast"(%v) {replica_groups = #stablehlo.replica_group_mesh_axes<
    mesh = #stablehlo.mesh<axes = [<name = "x", size = 4>], device_ids = dense<[3, 2, 1, 0]> : tensor<4xi64>>,
    axes = [#stablehlo.axis_ref<name = "x", sub_axis_info = (1)2>]>} : (tensor<f32>) -> tensor<f32>
  return
}
