func.func @main(%x: tensor<8xbf16>, %initial: tensor<bf16>) -> tensor<f32> {
  %limit = stablehlo.constant dense<100.0> : tensor<f32>
  %0 = "stablehlo.reduce"(%x, %initial) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    %capped = stablehlo.minimum %sum, %limit : tensor<f32>
    stablehlo.return %capped : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<8xbf16>, tensor<bf16>) -> tensor<f32>
  return %0 : tensor<f32>
}
