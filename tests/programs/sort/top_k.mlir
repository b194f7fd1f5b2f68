func.func @total_order() {
  %x = stablehlo.constant dense<[0xFFC00000, 1.0, 0x7FC00000, 0x7F800000]> : tensor<4xf32>
  %values, %indices = chlo.top_k(%x, k = 3)
    : tensor<4xf32> -> (tensor<3xf32>, tensor<3xi32>)
  %largest = stablehlo.constant dense<[0x7FC00000, 0x7F800000, 1.0]> : tensor<3xf32>
  %largest_bits = stablehlo.bitcast_convert %largest : (tensor<3xf32>) -> tensor<3xui32>
  %found_bits = stablehlo.bitcast_convert %values : (tensor<3xf32>) -> tensor<3xui32>
  check.expect_eq %found_bits, %largest_bits : tensor<3xui32>
  %positions = stablehlo.constant dense<[2, 3, 1]> : tensor<3xi32>
  check.expect_eq %indices, %positions : tensor<3xi32>
  return
}

// -----

func.func @zeros_differ() {
  %x = stablehlo.constant dense<[-0.0, 0.0, -0.0]> : tensor<3xf32>
  %values, %indices = chlo.top_k(%x, k = 3)
    : tensor<3xf32> -> (tensor<3xf32>, tensor<3xi32>)
  %largest = stablehlo.constant dense<[0.0, -0.0, -0.0]> : tensor<3xf32>
  %largest_bits = stablehlo.bitcast_convert %largest : (tensor<3xf32>) -> tensor<3xui32>
  %found_bits = stablehlo.bitcast_convert %values : (tensor<3xf32>) -> tensor<3xui32>
  check.expect_eq %found_bits, %largest_bits : tensor<3xui32>
  %positions = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  check.expect_eq %indices, %positions : tensor<3xi32>
  return
}

// -----

func.func @one_of_each_row() {
  %x = stablehlo.constant dense<[[1, 5, 5], [7, 2, 3], [0, 0, 4]]> : tensor<3x3xi32>
  %values, %indices = chlo.top_k(%x, k = 1)
    : tensor<3x3xi32> -> (tensor<3x1xi32>, tensor<3x1xi32>)
  %largest = stablehlo.constant dense<[[5], [7], [4]]> : tensor<3x1xi32>
  check.expect_eq %values, %largest : tensor<3x1xi32>
  %positions = stablehlo.constant dense<[[1], [0], [2]]> : tensor<3x1xi32>
  check.expect_eq %indices, %positions : tensor<3x1xi32>
  return
}

// -----

func.func @ascending() {
  %x = stablehlo.iota dim = 0 : tensor<5003xf32>
  %values, %indices = chlo.top_k(%x, k = 3)
    : tensor<5003xf32> -> (tensor<3xf32>, tensor<3xi32>)
  %largest = stablehlo.constant dense<[5002.0, 5001.0, 5000.0]> : tensor<3xf32>
  check.expect_eq %values, %largest : tensor<3xf32>
  %positions = stablehlo.constant dense<[5002, 5001, 5000]> : tensor<3xi32>
  check.expect_eq %indices, %positions : tensor<3xi32>
  return
}

// -----

func.func @ties_far_apart() {
  %count = stablehlo.iota dim = 0 : tensor<5003xi32>
  %period = stablehlo.constant dense<1667> : tensor<5003xi32>
  %x = stablehlo.remainder %count, %period : tensor<5003xi32>
  %values, %indices = chlo.top_k(%x, k = 4)
    : tensor<5003xi32> -> (tensor<4xi32>, tensor<4xi32>)
  %largest = stablehlo.constant dense<[1666, 1666, 1666, 1665]> : tensor<4xi32>
  check.expect_eq %values, %largest : tensor<4xi32>
  %positions = stablehlo.constant dense<[1666, 3333, 5000, 1665]> : tensor<4xi32>
  check.expect_eq %indices, %positions : tensor<4xi32>
  return
}

// -----

func.func @all_least() {
  %x = stablehlo.constant dense<-2147483648> : tensor<5003xi32>
  %values, %indices = chlo.top_k(%x, k = 3)
    : tensor<5003xi32> -> (tensor<3xi32>, tensor<3xi32>)
  %largest = stablehlo.constant dense<-2147483648> : tensor<3xi32>
  check.expect_eq %values, %largest : tensor<3xi32>
  %positions = stablehlo.constant dense<[0, 1, 2]> : tensor<3xi32>
  check.expect_eq %indices, %positions : tensor<3xi32>
  return
}

// -----

func.func @layouts_do_not_turn_the_axis() {
  %x = stablehlo.constant dense<[[1, 3, 2], [6, 4, 5]]> : tensor<2x3xi32>
  %values, %indices = stablehlo.custom_call @mhlo.topk(%x) {
    operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
    result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<[0, 1]> : tensor<2xindex>]
  } : (tensor<2x3xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>)
  check.expect_eq_const %values, dense<[[3, 2], [6, 5]]> : tensor<2x2xi32>
  check.expect_eq_const %indices, dense<[[1, 2], [0, 2]]> : tensor<2x2xi32>
  return
}
