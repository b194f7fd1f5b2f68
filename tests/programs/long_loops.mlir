// More trips than one launch on a GPU may take, so that it pauses within a branch, in the middle of
// a trip of the outer loop, and goes on there.
func.func @long_loop_within_a_branch() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %many = stablehlo.constant dense<2000000> : tensor<i32>
  %step = stablehlo.constant dense<[1, 3]> : tensor<2xi64>
  %start = stablehlo.constant dense<1> : tensor<2xi64>
  %r:2 = stablehlo.while(%i = %zero, %a = %start) : tensor<i32>, tensor<2xi64>
  cond {
    %go = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %twice = stablehlo.add %a, %a : tensor<2xi64>
    %odd = stablehlo.and %i, %one : tensor<i32>
    %chosen = "stablehlo.case"(%odd) ({
      stablehlo.return %twice : tensor<2xi64>
    }, {
      %s:2 = stablehlo.while(%j = %zero, %b = %twice) : tensor<i32>, tensor<2xi64>
      cond {
        %go = stablehlo.compare LT, %j, %many : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %c = stablehlo.add %b, %step : tensor<2xi64>
        %j_next = stablehlo.add %j, %one : tensor<i32>
        stablehlo.return %j_next, %c : tensor<i32>, tensor<2xi64>
      }
      stablehlo.return %s#1 : tensor<2xi64>
    }) : (tensor<i32>) -> tensor<2xi64>
    %next = stablehlo.add %chosen, %a : tensor<2xi64>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %next : tensor<i32>, tensor<2xi64>
  }
  check.expect_eq_const %r#1, dense<[60000243, 180000243]> : tensor<2xi64>
  return
}
