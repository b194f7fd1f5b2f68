// passes: --split-input-file --verify-stablehlo
func.func @within_bound(%x: tensor<?xf32, #stablehlo.bounds<4>>, %y: tensor<?xf32>) {
  %0 = stablehlo.add %x, %y : (tensor<?xf32, #stablehlo.bounds<4>>, tensor<?xf32>) -> tensor<3xf32>
  %1 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32, #stablehlo.bounds<4>>, tensor<?xf32, #stablehlo.bounds<4>>) -> tensor<8xf32>
  return
}

// -----

func.func @past_bound(%x: tensor<?xf32, #stablehlo.bounds<4>>) {
  // error below
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32, #stablehlo.bounds<4>>, tensor<?xf32, #stablehlo.bounds<4>>) -> tensor<9xf32>
  return
}

// -----

func.func @constant_shape(%x: tensor<2x3xf32>) {
  %shape = stablehlo.constant dense<[4, 2]> : tensor<2xi32>
  // error below
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return
}
