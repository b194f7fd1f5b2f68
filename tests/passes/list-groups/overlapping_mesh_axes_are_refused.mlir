func.func @main(%v: tensor<f32>) {
  // error below
  %0 = "stablehlo.collective_broadcast"(%v) {replica_groups = #stablehlo.replica_group_mesh_axes<
    mesh = #stablehlo.mesh<axes = [#stablehlo.mesh_axis<name = "x", size = 4>]>,
    axes = [#stablehlo.axis_ref<name = "x">, #stablehlo.axis_ref<name = "x", sub_axis_info = (2)2>]>}
    : (tensor<f32>) -> tensor<f32>
  return
}
