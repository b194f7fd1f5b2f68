// -0 + 0 is +0, and a third has no exact float; the rest are identities.
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<4xf32>
  %one = stablehlo.constant dense<1.0> : tensor<4xf32>
  %two = stablehlo.add %one, %one : tensor<4xf32>
  %three = stablehlo.add %two, %one : tensor<4xf32>
  %0 = stablehlo.add %x, %zero : tensor<4xf32>
  %1 = stablehlo.subtract %0, %zero : tensor<4xf32>
  %2 = stablehlo.multiply %one, %1 : tensor<4xf32>
  %3 = stablehlo.power %2, %two : tensor<4xf32>
  %4 = stablehlo.divide %3, %two : tensor<4xf32>
  %5 = stablehlo.divide %4, %three : tensor<4xf32>
  return %5 : tensor<4xf32>
}
