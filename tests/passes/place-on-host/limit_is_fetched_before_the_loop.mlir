// passes: --target=gpu-emu --expand --simplify --fuse --alias --place-on-host
func.func @main(%x: tensor<100000xi32>, %limits: tensor<4xi32>) -> tensor<100000xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %item = stablehlo.slice %limits [2:3] : (tensor<4xi32>) -> tensor<1xi32>
  %limit = stablehlo.reshape %item : (tensor<1xi32>) -> tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100000xi32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %wide = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<100000xi32>
    %b = stablehlo.add %a, %wide : tensor<100000xi32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %b : tensor<i32>, tensor<100000xi32>
  }
  return %r#1 : tensor<100000xi32>
}
