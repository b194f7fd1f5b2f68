// passes: --split-input-file --verify-stablehlo
func.func @main() {
  call @even() : () -> ()
  return
}
func.func @even() {
  call @odd() : () -> ()
  return
}
func.func @odd() {
  // error below
  stablehlo.composite "parity.even" {decomposition = @even} : () -> ()
  return
}

// -----

func.func @shares_a_callee() {
  call @leaf() : () -> ()
  call @leaf() : () -> ()
  return
}
func.func @leaf() {
  return
}

// -----

func.func @no_decomposition() {
  // error below
  stablehlo.composite "some.op" {decomposition = @missing} : () -> ()
  return
}

// -----

func.func @layout(%x: tensor<2x3xf32>) {
  // error below
  stablehlo.custom_call @target(%x) {operand_layouts = [dense<0> : tensor<2xindex>], result_layouts = []} : (tensor<2x3xf32>) -> ()
  return
}
