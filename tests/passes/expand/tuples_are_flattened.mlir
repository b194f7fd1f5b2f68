// The signature keeps the trees, and the donation follows the leaves.
!pair = tuple<tensor<i32>, tensor<2xf32>>
func.func @main(%a: !pair, %b: tensor<2xf32> {tf.aliasing_output = 1 : i32}) -> (!pair, tensor<2xf32>) {
  %0 = stablehlo.custom_call @swap(%b, %a) {output_operand_aliases = [#stablehlo.output_operand_alias<
      output_tuple_indices = [], operand_index = 1, operand_tuple_indices = []>]}
      : (tensor<2xf32>, !pair) -> !pair
  %1 = stablehlo.get_tuple_element %0[1] : (!pair) -> tensor<2xf32>
  return %0, %1 : !pair, tensor<2xf32>
}
