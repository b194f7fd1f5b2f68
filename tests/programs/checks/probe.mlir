func.func @a_probe_remembers_each_trip() {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %four = stablehlo.constant dense<4> : tensor<i32>
  %end = stablehlo.while(%x = %one) : tensor<i32>
  cond {
    %more = stablehlo.compare LT, %x, %four : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %doubled = stablehlo.add %x, %x : tensor<i32>
    %seen = interpreter.probe %doubled, probe_id = "doubled" : tensor<i32>
    stablehlo.return %seen : tensor<i32>
  }
  check.expect_serialized_eq %two, probe_id = "doubled" : tensor<i32>
  check.expect_serialized_eq %end, probe_id = "doubled", iter = 1 : tensor<i32>
  return
}
