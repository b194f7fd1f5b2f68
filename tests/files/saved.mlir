// Uses all that a saved artifact must go on meaning: constants in the file, the arena, a loop,
// threads, a donated argument, a call into the runtime, and a custom call with attributes.
func.func @main(%x: tensor<4xf32> {tf.aliasing_output = 0 : i32}, %trips: tensor<i32>)
    -> (tensor<4xf32>, tensor<f32>, tensor<2x2xf32>, tensor<4xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %doubled:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<4xf32>
  cond {
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %twice = stablehlo.add %y, %y : tensor<4xf32>
    stablehlo.return %next, %twice : tensor<i32>, tensor<4xf32>
  }

  %table = stablehlo.constant dense<"0x0001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001000100010001"> : tensor<512xi8>
  %weights = stablehlo.convert %table : (tensor<512xi8>) -> tensor<512xf32>
  %wide = stablehlo.broadcast_in_dim %weights, dims = [2] : (tensor<512xf32>) -> tensor<256x4x512xf32>
  %many = stablehlo.broadcast_in_dim %doubled#1, dims = [1] : (tensor<4xf32>) -> tensor<256x4x512xf32>
  %product = stablehlo.multiply %wide, %many : tensor<256x4x512xf32>
  %kept = stablehlo.optimization_barrier %product : tensor<256x4x512xf32>
  %none = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%kept init: %none) applies stablehlo.add across dimensions = [0, 1, 2]
      : (tensor<256x4x512xf32>, tensor<f32>) -> tensor<f32>

  %square = stablehlo.reshape %doubled#1 : (tensor<4xf32>) -> tensor<2x2xf32>
  %factor = stablehlo.cholesky %square, lower = true : tensor<2x2xf32>
  %scaled = stablehlo.custom_call @scale(%doubled#1)
      {api_version = 4 : i32, backend_config = {by = 3.0 : f32, label = "a", axes = array<i64: 0>}}
      : (tensor<4xf32>) -> tensor<4xf32>
  return %doubled#1, %sum, %factor, %scaled : tensor<4xf32>, tensor<f32>, tensor<2x2xf32>, tensor<4xf32>
}
