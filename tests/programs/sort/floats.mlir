// JAX's comparator makes all zeros equal, and all NaNs equal and last.
func.func @equal_zeros_and_nans_keep_their_order() {
  %x = stablehlo.constant dense<[0x7FC00001, 0.0, 0xFFC00000, -0.0, 1.0, 0.0, 0xFF800000]>
    : tensor<7xf32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %nan = stablehlo.constant dense<0x7FC00000> : tensor<f32>
    %a_zero = stablehlo.compare EQ, %a, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %a_nan = stablehlo.compare NE, %a, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %a_number = stablehlo.select %a_zero, %zero, %a : tensor<i1>, tensor<f32>
    %a_key = stablehlo.select %a_nan, %nan, %a_number : tensor<i1>, tensor<f32>
    %b_zero = stablehlo.compare EQ, %b, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %b_nan = stablehlo.compare NE, %b, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %b_number = stablehlo.select %b_zero, %zero, %b : tensor<i1>, tensor<f32>
    %b_key = stablehlo.select %b_nan, %nan, %b_number : tensor<i1>, tensor<f32>
    %first = stablehlo.compare LT, %a_key, %b_key, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<7xf32>) -> (tensor<7xf32>)
  %expected = stablehlo.constant dense<[0xFF800000, 0.0, -0.0, 0.0, 1.0, 0x7FC00001, 0xFFC00000]>
    : tensor<7xf32>
  %expected_bits = stablehlo.bitcast_convert %expected : (tensor<7xf32>) -> tensor<7xui32>
  %found_bits = stablehlo.bitcast_convert %sorted : (tensor<7xf32>) -> tensor<7xui32>
  check.expect_eq %found_bits, %expected_bits : tensor<7xui32>
  return
}

// -----

func.func @positions_of_equal_zeros_and_nans() {
  %x = stablehlo.constant dense<[0x7FC00001, 0.0, 0xFFC00000, -0.0, 1.0, 0.0, 0xFF800000]>
    : tensor<7xf32>
  %positions = stablehlo.iota dim = 0 : tensor<7xi32>
  %sorted:2 = "stablehlo.sort"(%x, %positions) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i32>, %d: tensor<i32>):
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %nan = stablehlo.constant dense<0x7FC00000> : tensor<f32>
    %a_zero = stablehlo.compare EQ, %a, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %a_nan = stablehlo.compare NE, %a, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %a_number = stablehlo.select %a_zero, %zero, %a : tensor<i1>, tensor<f32>
    %a_key = stablehlo.select %a_nan, %nan, %a_number : tensor<i1>, tensor<f32>
    %b_zero = stablehlo.compare EQ, %b, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %b_nan = stablehlo.compare NE, %b, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %b_number = stablehlo.select %b_zero, %zero, %b : tensor<i1>, tensor<f32>
    %b_key = stablehlo.select %b_nan, %nan, %b_number : tensor<i1>, tensor<f32>
    %first = stablehlo.compare LT, %a_key, %b_key, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<7xf32>, tensor<7xi32>) -> (tensor<7xf32>, tensor<7xi32>)
  %expected = stablehlo.constant dense<[6, 1, 3, 5, 4, 0, 2]> : tensor<7xi32>
  check.expect_eq %sorted#1, %expected : tensor<7xi32>
  return
}

// -----

func.func @total_order() {
  %x = stablehlo.constant dense<[0x7FC00001, 0.0, 0xFFC00000, -0.0, 1.0, 0.0, 0xFF800000]>
    : tensor<7xf32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %first = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<7xf32>) -> (tensor<7xf32>)
  %expected = stablehlo.constant dense<[0xFFC00000, 0xFF800000, -0.0, 0.0, 0.0, 1.0, 0x7FC00001]>
    : tensor<7xf32>
  %expected_bits = stablehlo.bitcast_convert %expected : (tensor<7xf32>) -> tensor<7xui32>
  %found_bits = stablehlo.bitcast_convert %sorted : (tensor<7xf32>) -> tensor<7xui32>
  check.expect_eq %found_bits, %expected_bits : tensor<7xui32>
  return
}

// -----

func.func @zeros_are_equal_in_the_partial_order() {
  %x = stablehlo.constant dense<[-0.0, -2.0, 0.0, -0.0, 3.0]> : tensor<5xf32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %first = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xf32>) -> (tensor<5xf32>)
  %expected = stablehlo.constant dense<[3.0, -0.0, 0.0, -0.0, -2.0]> : tensor<5xf32>
  %expected_bits = stablehlo.bitcast_convert %expected : (tensor<5xf32>) -> tensor<5xui32>
  %found_bits = stablehlo.bitcast_convert %sorted : (tensor<5xf32>) -> tensor<5xui32>
  check.expect_eq %found_bits, %expected_bits : tensor<5xui32>
  return
}

// -----

func.func @bf16() {
  %x = stablehlo.constant dense<[1.5, -2.0, 0x7F80, -0.5, 1.0]> : tensor<5xbf16>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<bf16>, %b: tensor<bf16>):
    %first = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<bf16>, tensor<bf16>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xbf16>) -> (tensor<5xbf16>)
  %expected = stablehlo.constant dense<[-2.0, -0.5, 1.0, 1.5, 0x7F80]> : tensor<5xbf16>
  check.expect_eq %sorted, %expected : tensor<5xbf16>
  return
}

// -----

func.func @eight_bits_without_a_negative_zero() {
  %x = stablehlo.constant dense<[1.5, -2.0, 0.0, -0.5]> : tensor<4xf8E4M3FNUZ>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f8E4M3FNUZ>, %b: tensor<f8E4M3FNUZ>):
    %first = stablehlo.compare LT, %a, %b : (tensor<f8E4M3FNUZ>, tensor<f8E4M3FNUZ>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<4xf8E4M3FNUZ>) -> (tensor<4xf8E4M3FNUZ>)
  %expected = stablehlo.constant dense<[-2.0, -0.5, 0.0, 1.5]> : tensor<4xf8E4M3FNUZ>
  check.expect_eq %sorted, %expected : tensor<4xf8E4M3FNUZ>
  return
}

// -----

func.func @f64_ties() {
  %x = stablehlo.constant dense<[2.0, -1.0e300, 2.0, 1.0e-300, -1.0e300]> : tensor<5xf64>
  %positions = stablehlo.iota dim = 0 : tensor<5xi32>
  %sorted:2 = "stablehlo.sort"(%x, %positions) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<f64>, %b: tensor<f64>, %c: tensor<i32>, %d: tensor<i32>):
    %first = stablehlo.compare GT, %a, %b, TOTALORDER : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xf64>, tensor<5xi32>) -> (tensor<5xf64>, tensor<5xi32>)
  %expected = stablehlo.constant dense<[0, 2, 3, 1, 4]> : tensor<5xi32>
  check.expect_eq %sorted#1, %expected : tensor<5xi32>
  return
}
