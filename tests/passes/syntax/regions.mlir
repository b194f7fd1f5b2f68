// passes:
func.func @main(%x: tensor<3xf32>, %n: tensor<3xi32>, %zero: tensor<f32>, %first: tensor<i32>) {
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.maximum across dimensions = [0] : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
  %1:2 = stablehlo.reduce(%x init: %zero), (%n init: %first) across dimensions = [0]
    : (tensor<3xf32>, tensor<3xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
    reducer(%a: tensor<f32>, %b: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
      stablehlo.return %b, %i : tensor<f32>, tensor<i32>
    }
  %2:2 = stablehlo.while(%i = %first, %v = %x) : tensor<i32>, tensor<3xf32> attributes {note}
    cond {
      %more = stablehlo.compare LT, %i, %first : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      stablehlo.return %i, %x : tensor<i32>, tensor<3xf32>
    }
  %3:2 = chlo.scan(%x) inits (%zero) dimension = 0 attributes {is_reverse = true} {
  ^bb0(%item: tensor<f32>, %carry: tensor<f32>):
    stablehlo.return %carry, %item : tensor<f32>, tensor<f32>
  } : (tensor<3xf32>, tensor<f32>) -> (tensor<3xf32>, tensor<f32>)
  return
}
