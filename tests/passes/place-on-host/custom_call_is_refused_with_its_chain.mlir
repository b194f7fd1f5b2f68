func.func @main() -> tensor<?xi32> {
  %count = stablehlo.custom_call @count() : () -> tensor<i32>
  %doubled = stablehlo.add %count, %count : tensor<i32>
  %0 = call @range(%doubled) : (tensor<i32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
func.func private @range(%size: tensor<i32>) -> tensor<?xi32> {
  %shape = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
  // error below
  %0 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
