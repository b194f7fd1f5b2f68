func.func @booleans() {
  %x = stablehlo.constant dense<[true, false, true, false, false]> : tensor<5xi1>
  %positions = stablehlo.iota dim = 0 : tensor<5xi32>
  %sorted:2 = "stablehlo.sort"(%x, %positions) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<i32>, %d: tensor<i32>):
    %first = stablehlo.compare LT, %a, %b : (tensor<i1>, tensor<i1>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xi1>, tensor<5xi32>) -> (tensor<5xi1>, tensor<5xi32>)
  %expected = stablehlo.constant dense<[1, 3, 4, 0, 2]> : tensor<5xi32>
  check.expect_eq %sorted#1, %expected : tensor<5xi32>
  return
}

// -----

func.func @four_bits() {
  %x = stablehlo.constant dense<[7, -8, 0, -1, 3]> : tensor<5xi4>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i4>, %b: tensor<i4>):
    %first = stablehlo.compare LT, %a, %b : (tensor<i4>, tensor<i4>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xi4>) -> (tensor<5xi4>)
  %expected = stablehlo.constant dense<[-8, -1, 0, 3, 7]> : tensor<5xi4>
  check.expect_eq %sorted, %expected : tensor<5xi4>
  return
}

// -----

func.func @unsigned() {
  %x = stablehlo.constant dense<[4294967295, 0, 2147483648]> : tensor<3xui32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<ui32>, %b: tensor<ui32>):
    %first = stablehlo.compare LT, %a, %b : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<3xui32>) -> (tensor<3xui32>)
  %expected = stablehlo.constant dense<[0, 2147483648, 4294967295]> : tensor<3xui32>
  check.expect_eq %sorted, %expected : tensor<3xui32>
  return
}

// -----

func.func @largest_keys_stay_ahead_of_padding() {
  %x = stablehlo.constant dense<[2147483647, -1, 2147483647]> : tensor<3xi32>
  %positions = stablehlo.iota dim = 0 : tensor<3xi32>
  %sorted:2 = "stablehlo.sort"(%x, %positions) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
    %first = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<3xi32>, tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>)
  %expected = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  check.expect_eq %sorted#1, %expected : tensor<3xi32>
  return
}

// -----

func.func @complex() {
  %x = stablehlo.constant dense<[(2.0, 1.0), (1.0, 5.0), (2.0, -1.0)]> : tensor<3xcomplex<f32>>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<complex<f32>>, %b: tensor<complex<f32>>):
    %a_key = stablehlo.imag %a : (tensor<complex<f32>>) -> tensor<f32>
    %b_key = stablehlo.imag %b : (tensor<complex<f32>>) -> tensor<f32>
    %first = stablehlo.compare LT, %a_key, %b_key : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<3xcomplex<f32>>) -> (tensor<3xcomplex<f32>>)
  %expected = stablehlo.constant dense<[(2.0, -1.0), (2.0, 1.0), (1.0, 5.0)]>
    : tensor<3xcomplex<f32>>
  check.expect_eq %sorted, %expected : tensor<3xcomplex<f32>>
  return
}

// -----

func.func @middle_axis() {
  %x = stablehlo.constant dense<[[[3, 1], [1, 2], [2, 0]], [[6, 9], [5, 7], [4, 8]]]>
    : tensor<2x3x2xi32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 1 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %first = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<2x3x2xi32>) -> (tensor<2x3x2xi32>)
  %expected = stablehlo.constant dense<[[[1, 0], [2, 1], [3, 2]], [[4, 7], [5, 8], [6, 9]]]>
    : tensor<2x3x2xi32>
  check.expect_eq %sorted, %expected : tensor<2x3x2xi32>
  return
}

// -----

func.func @rows_of_one() {
  %x = stablehlo.constant dense<[[3], [1], [2]]> : tensor<3x1xi32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 1 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %first = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<3x1xi32>) -> (tensor<3x1xi32>)
  %expected = stablehlo.constant dense<[[3], [1], [2]]> : tensor<3x1xi32>
  check.expect_eq %sorted, %expected : tensor<3x1xi32>
  return
}
