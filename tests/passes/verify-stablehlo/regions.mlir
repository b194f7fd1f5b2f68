// passes: --split-input-file --verify-stablehlo
func.func @narrowing_combiner(%x: tensor<2x3xf32>, %zero: tensor<f32>) {
  // error below
  %0 = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<f16>, %b: tensor<f16>):
    stablehlo.return %a : tensor<f16>
  }) {dimensions = array<i64: 0>} : (tensor<2x3xf32>, tensor<f32>) -> tensor<3xf16>
  return
}

// -----

func.func @condition(%x: tensor<i32>) {
  // error below
  %0 = stablehlo.while(%i = %x) : tensor<i32> cond {
    stablehlo.return %i : tensor<i32>
  } do {
    stablehlo.return %i : tensor<i32>
  }
  return
}

// -----

func.func @terminator(%i: tensor<i32>) {
  // error below
  "stablehlo.case"(%i) ({
    loom.yield
  }) : (tensor<i32>) -> ()
  return
}

// -----

// error below
func.func @two_blocks() {
  cf.br ^next
^next:
  return
}

// -----

// error below
func.func @wrong_result(%x: tensor<i32>) -> tensor<f32> {
  stablehlo.return %x : tensor<i32>
}
