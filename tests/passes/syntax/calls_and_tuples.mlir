// passes:
func.func @main(%x: tensor<2xf32>, %state: tensor<2xui64>) {
  %0 = stablehlo.create_token : !stablehlo.token
  %1 = stablehlo.after_all %0, %0 : !stablehlo.token
  %2 = stablehlo.tuple %x, %1 : tuple<tensor<2xf32>, !stablehlo.token>
  %3 = stablehlo.get_tuple_element %2[0] : (tuple<tensor<2xf32>, !stablehlo.token>) -> tensor<2xf32>
  %4:2 = stablehlo.optimization_barrier {note} %x, %0 : tensor<2xf32>, !stablehlo.token
  stablehlo.optimization_barrier()
  %5 = stablehlo.custom_call @"my kernel"(%x) {backend_config = "\00\FF", output_operand_aliases = [
    #stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]}
    : (tensor<2xf32>) -> tensor<2xf32>
  %6 = stablehlo.composite "my.identity" %x {decomposition = @identity, version = 1 : i32} : (tensor<2xf32>) -> tensor<2xf32>
  %7:2 = stablehlo.rng_bit_generator %state, algorithm = PHILOX : (tensor<2xui64>) -> (tensor<2xui64>, tensor<4xui32>)
  %8 = "stablehlo.async_start"(%x) ({
  ^bb0(%sent: tensor<2xf32>):
    %gathered = "stablehlo.all_gather"(%sent) {all_gather_dim = 0,
      channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>,
      replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<4xf32>
    stablehlo.return %gathered : tensor<4xf32>
  }) : (tensor<2xf32>) -> !stablehlo.future<tensor<4xf32>>
  return
}

func.func private @identity(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}
