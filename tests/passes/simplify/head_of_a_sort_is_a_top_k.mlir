func.func @main(%x: tensor<100xf32>) -> tensor<3xf32> {
  %0 = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.compare GT, %a, %b, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) {dimension = 0 : i64} : (tensor<100xf32>) -> tensor<100xf32>
  %1 = stablehlo.slice %0 [0:3] : (tensor<100xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
