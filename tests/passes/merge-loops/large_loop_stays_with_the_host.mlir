// passes: --target=cuda:sm_90 --hloom-optimize --alias --merge-loops
func.func @main(%x: tensor<1000000xf32>) -> tensor<1000000xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<50> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<1000000xf32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %turned = stablehlo.reverse %a, dims = [0] : tensor<1000000xf32>
    %b = stablehlo.subtract %a, %turned : tensor<1000000xf32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %b : tensor<i32>, tensor<1000000xf32>
  }
  return %r#1 : tensor<1000000xf32>
}
