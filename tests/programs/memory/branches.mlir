// Either branch gives the same two values, in its own order. An index out of range takes the last.
func.func @branches_swap() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %y = stablehlo.constant dense<7> : tensor<100xi32>
  %far = stablehlo.constant dense<-5> : tensor<i32>
  %kept:2 = "stablehlo.case"(%zero) ({
    stablehlo.return %x, %y : tensor<100xi32>, tensor<100xi32>
  }, {
    stablehlo.return %y, %x : tensor<100xi32>, tensor<100xi32>
  }) : (tensor<i32>) -> (tensor<100xi32>, tensor<100xi32>)
  %kept0 = stablehlo.slice %kept#0 [0:2] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %kept0, dense<[0, 1]> : tensor<2xi32>
  %kept1 = stablehlo.slice %kept#1 [0:2] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %kept1, dense<[7, 7]> : tensor<2xi32>
  %swapped:2 = "stablehlo.case"(%far) ({
    stablehlo.return %x, %y : tensor<100xi32>, tensor<100xi32>
  }, {
    stablehlo.return %y, %x : tensor<100xi32>, tensor<100xi32>
  }) : (tensor<i32>) -> (tensor<100xi32>, tensor<100xi32>)
  %swapped0 = stablehlo.slice %swapped#0 [0:2] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %swapped0, dense<[7, 7]> : tensor<2xi32>
  %swapped1 = stablehlo.slice %swapped#1 [0:2] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %swapped1, dense<[0, 1]> : tensor<2xi32>
  return
}

// -----

// A branch in a loop updates the carry in place, and the other passes it on.
func.func @update_on_even_trips() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.constant dense<9> : tensor<100xi32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %odd = stablehlo.and %i, %one : tensor<i32>
    %b = "stablehlo.case"(%odd) ({
      %written_item = stablehlo.reshape %i : (tensor<i32>) -> tensor<1xi32>
      %written = stablehlo.dynamic_update_slice %a, %written_item, %i : (tensor<100xi32>, tensor<1xi32>, tensor<i32>) -> tensor<100xi32>
      stablehlo.return %written : tensor<100xi32>
    }, {
      stablehlo.return %a : tensor<100xi32>
    }) : (tensor<i32>) -> (tensor<100xi32>)
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b : tensor<i32>, tensor<100xi32>
  }
  %h = stablehlo.slice %r#1 [0:6] : (tensor<100xi32>) -> tensor<6xi32>
  check.expect_eq_const %h, dense<[0, 9, 2, 9, 4, 9]> : tensor<6xi32>
  return
}

// -----

// What a branch updates is still needed after it.
func.func @operand_outlives_branch() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %y = "stablehlo.case"(%zero) ({
    %written_item = stablehlo.reshape %nine : (tensor<i32>) -> tensor<1xi32>
    %written = stablehlo.dynamic_update_slice %x, %written_item, %one : (tensor<100xi32>, tensor<1xi32>, tensor<i32>) -> tensor<100xi32>
    stablehlo.return %written : tensor<100xi32>
  }, {
    stablehlo.return %x : tensor<100xi32>
  }) : (tensor<i32>) -> (tensor<100xi32>)
  %change = stablehlo.subtract %y, %x : tensor<100xi32>
  %h = stablehlo.slice %change [0:3] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %h, dense<[0, 8, 0]> : tensor<3xi32>
  return
}

// -----

// On a GPU the host computes what steers a branch from scalars, but has no room for a top-k.
func.func @steered_by_a_top_k_of_one_element() {
  %given = stablehlo.constant dense<1> : tensor<1xi32>
  %x = stablehlo.optimization_barrier %given : tensor<1xi32>
  %best, %place = chlo.top_k(%x, k = 1) : tensor<1xi32> -> (tensor<1xi32>, tensor<1xi32>)
  %index = stablehlo.reshape %best : (tensor<1xi32>) -> tensor<i32>
  %r = "stablehlo.case"(%index) ({
    stablehlo.return %place : tensor<1xi32>
  }, {
    %negated = stablehlo.negate %best : tensor<1xi32>
    stablehlo.return %negated : tensor<1xi32>
  }) : (tensor<i32>) -> tensor<1xi32>
  check.expect_eq_const %r, dense<-1> : tensor<1xi32>
  return
}
