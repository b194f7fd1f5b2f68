// passes: --target=gpu-emu --expand --simplify --fuse --alias --place-on-host
func.func @main(%x: tensor<100000xf32>, %start: tensor<f32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<50> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %sum = %start) : tensor<i32>, tensor<f32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %item = stablehlo.dynamic_slice %x, %next, sizes = [1] : (tensor<100000xf32>, tensor<i32>) -> tensor<1xf32>
    %scalar = stablehlo.reshape %item : (tensor<1xf32>) -> tensor<f32>
    %more = stablehlo.add %sum, %scalar : tensor<f32>
    %seen = stablehlo.custom_call @observe(%more) {has_side_effect = true} : (tensor<f32>) -> tensor<f32>
    stablehlo.return %next, %seen : tensor<i32>, tensor<f32>
  }
  return %r#1 : tensor<f32>
}
