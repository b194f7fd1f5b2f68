// passes:
func.func @main(%x: tensor<2xf32>, %done: tensor<i1>) {
  %0 = "stablehlo.slice"(%x) {start_indices = array<i64: 0>, limit_indices = array<i64>, strides = array<i64>}
    : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "stablehlo.while"(%x) ({
  ^bb0(%a: tensor<?xf32>):
    stablehlo.return %done : tensor<i1>
  }, {
    stablehlo.return
  }) : (tensor<2xf32>) -> tensor<?xf32>
  "stablehlo.reduce"(%x) ({ stablehlo.return }) {dimensions = array<i64>} : (tensor<2xf32>) -> ()
  %2 = "stablehlo.convolution"(%x, %x) {batch_group_count = 1, feature_group_count = 1,
    dimension_numbers = #stablehlo.conv<raw input_batch_dimension = -1>} : (tensor<2xf32>, tensor<2xf32>) -> i1
  %3 = "stablehlo.optimization_barrier"() : () -> tensor<2xf32>
  %4 = "stablehlo.tuple"(%x) : (tensor<2xf32>) -> tuple<>
  return
}
