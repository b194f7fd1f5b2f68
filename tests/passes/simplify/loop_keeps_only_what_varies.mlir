// The table is invariant, its exponential is hoisted, the counter is never negative, and nothing
// reads the last carry.
func.func @main(%table: tensor<50xf32>, %x: tensor<1xf32>, %n: tensor<i32>) -> tensor<1xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0:4 = stablehlo.while(%i = %zero, %fixed = %table, %sum = %x, %dead = %x)
      : tensor<i32>, tensor<50xf32>, tensor<1xf32>, tensor<1xf32>
  cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %size = stablehlo.constant dense<50> : tensor<i32>
    %negative = stablehlo.compare LT, %i, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %wrapped = stablehlo.add %i, %size : tensor<i32>
    %at = stablehlo.select %negative, %wrapped, %i : tensor<i1>, tensor<i32>
    %all = stablehlo.exponential %fixed : tensor<50xf32>
    %term = stablehlo.dynamic_slice %all, %at, sizes = [1] : (tensor<50xf32>, tensor<i32>) -> tensor<1xf32>
    %added = stablehlo.add %sum, %term : tensor<1xf32>
    %unused = stablehlo.multiply %dead, %term : tensor<1xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %fixed, %added, %unused
        : tensor<i32>, tensor<50xf32>, tensor<1xf32>, tensor<1xf32>
  }
  return %0#2 : tensor<1xf32>
}
