// passes: --split-input-file --verify-stablehlo
func.func @rescales(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>) {
  %0 = stablehlo.negate %x : (tensor<2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i8:f32, 2.0:1>>
  return
}

// -----

func.func @moves_and_rescales(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>) {
  // error below
  %0 = stablehlo.reshape %x : (tensor<2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x1x!quant.uniform<i8:f32, 2.0>>
  return
}

// -----

func.func @axis_stays_behind(%x: tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>) {
  // error below
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>) -> tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
  return
}

// -----

// error below
func.func @too_few_scales(%x: tensor<3x!quant.uniform<i8:f32:0, {0.5, 2.0}>>) {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  return
}
