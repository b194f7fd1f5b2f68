// Control flow, calls, tuples and tokens. The expected values follow from the specification.

// `if`, and a `case` whose index is out of range.
func.func @main() {
  %holds = stablehlo.constant dense<true> : tensor<i1>
  %a = stablehlo.constant dense<5> : tensor<i32>
  %b = stablehlo.constant dense<-2> : tensor<i32>
  %y = "stablehlo.if"(%holds) ({
    stablehlo.return %a : tensor<i32>
  }, {
    stablehlo.return %b : tensor<i32>
  }) : (tensor<i1>) -> tensor<i32>
  %z = "stablehlo.case"(%b) ({
    stablehlo.return %a : tensor<i32>
  }, {
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }) : (tensor<i32>) -> tensor<i32>
  check.expect_eq_const %y, dense<5> : tensor<i32>
  check.expect_eq_const %z, dense<3> : tensor<i32>
  return
}

// -----

// Nested tuples through a call, a composite and a barrier.
!tree = tuple<tensor<i32>, tuple<tensor<2xi32>, !stablehlo.token>>
func.func private @second(%tree: !tree) -> tensor<2xi32> {
  %inner = stablehlo.get_tuple_element %tree[1] : (!tree) -> tuple<tensor<2xi32>, !stablehlo.token>
  %leaf = stablehlo.get_tuple_element %inner[0] : (tuple<tensor<2xi32>, !stablehlo.token>) -> tensor<2xi32>
  return %leaf : tensor<2xi32>
}

func.func @main() {
  %a = stablehlo.constant dense<1> : tensor<i32>
  %b = stablehlo.constant dense<[2, 3]> : tensor<2xi32>
  %token = stablehlo.after_all : !stablehlo.token
  %inner = stablehlo.tuple %b, %token : tuple<tensor<2xi32>, !stablehlo.token>
  %tree = stablehlo.tuple %a, %inner : !tree
  %c = func.call @second(%tree) : (!tree) -> tensor<2xi32>
  %d = stablehlo.composite "example.second" %tree {decomposition = @second} : (!tree) -> tensor<2xi32>
  %y:2 = stablehlo.optimization_barrier %c, %d : tensor<2xi32>, tensor<2xi32>
  check.expect_eq_const %y#0, dense<[2, 3]> : tensor<2xi32>
  check.expect_eq_const %y#1, dense<[2, 3]> : tensor<2xi32>
  return
}

// -----

// An update that reads what it overwrites, in a loop of one trip.
func.func @main() {
  %x = stablehlo.constant dense<[0, 0, 0, 0]> : tensor<4xi32>
  %trips = stablehlo.constant dense<1> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %loop:2 = stablehlo.while(%loop_i = %zero, %loop_x = %x) : tensor<i32>, tensor<4xi32>
  cond {
    %more = stablehlo.compare LT, %loop_i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %head = stablehlo.slice %loop_x [0:3] : (tensor<4xi32>) -> tensor<3xi32>
    %ones = stablehlo.constant dense<1> : tensor<3xi32>
    %update = stablehlo.add %head, %ones : tensor<3xi32>
    %at = stablehlo.constant dense<1> : tensor<i32>
    %shifted = stablehlo.dynamic_update_slice %loop_x, %update, %at : (tensor<4xi32>, tensor<3xi32>, tensor<i32>) -> tensor<4xi32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %loop_i, %one : tensor<i32>
    stablehlo.return %next, %shifted : tensor<i32>, tensor<4xi32>
  }
  check.expect_eq_const %loop#1, dense<[0, 1, 1, 1]> : tensor<4xi32>
  return
}

// -----

// CHLO broadcasts as NumPy does, or along stated axes; `select` and `clamp` take scalars.
func.func @main() {
  %column = stablehlo.constant dense<[[1], [2]]> : tensor<2x1xi32>
  %row = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %pair = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %low = stablehlo.constant dense<3> : tensor<i32>
  %holds = stablehlo.constant dense<true> : tensor<i1>
  %sum = chlo.broadcast_add %column, %row : (tensor<2x1xi32>, tensor<3xi32>) -> tensor<2x3xi32>
  %product = chlo.broadcast_multiply %sum, %pair {broadcast_dimensions = array<i64: 0>}
      : (tensor<2x3xi32>, tensor<2xi32>) -> tensor<2x3xi32>
  %nines = "chlo.constant_like"(%sum) {value = 9 : i32} : (tensor<2x3xi32>) -> tensor<2x3xi32>
  %clamped = stablehlo.clamp %low, %product, %nines : (tensor<i32>, tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi32>
  %y = stablehlo.select %holds, %clamped, %sum : tensor<i1>, tensor<2x3xi32>
  check.expect_eq_const %y, dense<[[3, 3, 4], [6, 8, 9]]> : tensor<2x3xi32>
  return
}
