func.func @computed_key() {
  %x = stablehlo.constant dense<[3, -1, -3, 1, 0]> : tensor<5xi32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %a_key = stablehlo.abs %a : tensor<i32>
    %b_key = stablehlo.abs %b : tensor<i32>
    %first = stablehlo.compare LT, %a_key, %b_key : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xi32>) -> (tensor<5xi32>)
  %expected = stablehlo.constant dense<[0, -1, 1, 3, -3]> : tensor<5xi32>
  check.expect_eq %sorted, %expected : tensor<5xi32>
  return
}

// -----

func.func @swapped_sides() {
  %x = stablehlo.constant dense<[1, 3, 2]> : tensor<3xi32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %first = stablehlo.compare LT, %b, %a : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<3xi32>) -> (tensor<3xi32>)
  %expected = stablehlo.constant dense<[3, 2, 1]> : tensor<3xi32>
  check.expect_eq %sorted, %expected : tensor<3xi32>
  return
}

// -----

func.func @two_keys() {
  %x = stablehlo.constant dense<[1, 0, 1, 0, 1]> : tensor<5xi32>
  %y = stablehlo.constant dense<[5, 2, 7, 3, -4]> : tensor<5xi32>
  %sorted:2 = "stablehlo.sort"(%x, %y) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %equal = stablehlo.compare EQ, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %greater = stablehlo.compare GT, %c, %d : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %tie = stablehlo.and %equal, %greater : tensor<i1>
    %first = stablehlo.or %less, %tie : tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xi32>, tensor<5xi32>) -> (tensor<5xi32>, tensor<5xi32>)
  %expected = stablehlo.constant dense<[3, 2, 7, 5, -4]> : tensor<5xi32>
  check.expect_eq %sorted#1, %expected : tensor<5xi32>
  return
}

// -----

func.func @no_key() {
  %x = stablehlo.constant dense<[4, 2, 4, 1, 2, 9, 0]> : tensor<7xi32>
  %positions = stablehlo.iota dim = 0 : tensor<7xi32>
  %sorted:2 = "stablehlo.sort"(%x, %positions) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %difference = stablehlo.subtract %a, %b : tensor<i32>
    %first = stablehlo.compare LT, %difference, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<7xi32>, tensor<7xi32>) -> (tensor<7xi32>, tensor<7xi32>)
  %expected = stablehlo.constant dense<[6, 3, 1, 4, 0, 2, 5]> : tensor<7xi32>
  check.expect_eq %sorted#1, %expected : tensor<7xi32>
  return
}

// -----

func.func @nothing_precedes() {
  %x = stablehlo.constant dense<[4, 2, 4, 1, 2]> : tensor<5xi32>
  %positions = stablehlo.iota dim = 0 : tensor<5xi32>
  %sorted:2 = "stablehlo.sort"(%x, %positions) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
    %first = stablehlo.constant dense<false> : tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xi32>, tensor<5xi32>) -> (tensor<5xi32>, tensor<5xi32>)
  %expected = stablehlo.constant dense<[0, 1, 2, 3, 4]> : tensor<5xi32>
  check.expect_eq %sorted#1, %expected : tensor<5xi32>
  return
}

// -----

// This is no order, yet the sort ends and loses nothing.
func.func @everything_precedes() {
  %x = stablehlo.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi32>
  %sorted = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %first = stablehlo.constant dense<true> : tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<5xi32>) -> (tensor<5xi32>)
  %expected = stablehlo.constant dense<[5, 4, 3, 2, 1]> : tensor<5xi32>
  check.expect_eq %sorted, %expected : tensor<5xi32>
  return
}
