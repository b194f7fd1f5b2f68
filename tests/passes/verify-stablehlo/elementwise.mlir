// passes: --split-input-file --verify-stablehlo
func.func @shapes(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // error below
  %0 = stablehlo.add %x, %y : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @domain(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.popcnt %x : tensor<2x3xf32>
  return
}

// -----

func.func @order(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.compare LT, %x, %x, SIGNED : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
  return
}

// -----

func.func @pieces(%x: tensor<2x3xf32>) {
  // error below
  %0 = stablehlo.bitcast_convert %x : (tensor<2x3xf32>) -> tensor<2xf64>
  return
}

// -----

func.func @accuracy(%x: tensor<2x3xf32>) {
  // error below
  %0 = "stablehlo.sine"(%x) {
    result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<DEFAULT>>
  } : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @implicit_broadcast(%x: tensor<2x3xf32>, %y: tensor<2xf32>) {
  // error below
  %0 = chlo.broadcast_add %x, %y : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}
