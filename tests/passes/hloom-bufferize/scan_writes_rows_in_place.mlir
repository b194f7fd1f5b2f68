// The counter is on the stack, and both the state and the history are updated where they end up.
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<128xf32> {jax.buffer_donor = true}) -> (tensor<128xf32>, tensor<100x128xf32>) {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %trips = stablehlo.constant dense<100> : tensor<i32>
    %blank = stablehlo.constant dense<0.0> : tensor<100x128xf32>
    %r:3 = stablehlo.while(%i = %zero, %state = %x, %history = %blank)
      : tensor<i32>, tensor<128xf32>, tensor<100x128xf32>
    cond {
      %go = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      %next = stablehlo.sine %state : tensor<128xf32>
      %row = stablehlo.reshape %state : (tensor<128xf32>) -> tensor<1x128xf32>
      %longer = stablehlo.dynamic_update_slice %history, %row, %i, %zero
        : (tensor<100x128xf32>, tensor<1x128xf32>, tensor<i32>, tensor<i32>) -> tensor<100x128xf32>
      %j = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %j, %next, %longer : tensor<i32>, tensor<128xf32>, tensor<100x128xf32>
    }
    return %r#1, %r#2 : tensor<128xf32>, tensor<100x128xf32>
  }
}
