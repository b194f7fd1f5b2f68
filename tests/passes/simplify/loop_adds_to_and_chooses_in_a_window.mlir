// Neither the sum nor the choice touches more than the window.
func.func @main(%x: tensor<100xf32>, %u: tensor<2xf32>, %p: tensor<i1>, %trips: tensor<i32>) -> (tensor<100xf32>, tensor<100xf32>) {
  %first = stablehlo.constant dense<0> : tensor<i32>
  %zeros = stablehlo.constant dense<0.0> : tensor<100xf32>
  %y:3 = stablehlo.while(%i = %first, %total = %zeros, %old = %x) : tensor<i32>, tensor<100xf32>, tensor<100xf32>
  cond {
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %term = stablehlo.dynamic_update_slice %zeros, %u, %i : (tensor<100xf32>, tensor<2xf32>, tensor<i32>) -> tensor<100xf32>
    %sum = stablehlo.add %total, %term : tensor<100xf32>
    %new = stablehlo.dynamic_update_slice %old, %u, %i : (tensor<100xf32>, tensor<2xf32>, tensor<i32>) -> tensor<100xf32>
    %chosen = stablehlo.select %p, %new, %old : tensor<i1>, tensor<100xf32>
    stablehlo.return %next, %sum, %chosen : tensor<i32>, tensor<100xf32>, tensor<100xf32>
  }
  return %y#1, %y#2 : tensor<100xf32>, tensor<100xf32>
}
