// The inner loop's limit comes from an array, and changes with each trip of the outer one.
func.func @limit_from_an_array() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %limits = stablehlo.constant dense<[2, 0, 5]> : tensor<3xi32>
  %x = stablehlo.iota dim = 0 : tensor<300000xi32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<300000xi32>
  cond {
    %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %item = stablehlo.dynamic_slice %limits, %i, sizes = [1] : (tensor<3xi32>, tensor<i32>) -> tensor<1xi32>
    %limit = stablehlo.reshape %item : (tensor<1xi32>) -> tensor<i32>
    %s:2 = stablehlo.while(%j = %zero, %b = %a) : tensor<i32>, tensor<300000xi32>
    cond {
      %go = stablehlo.compare LT, %j, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      %both = stablehlo.add %i, %j : tensor<i32>
      %wide = stablehlo.broadcast_in_dim %both, dims = [] : (tensor<i32>) -> tensor<300000xi32>
      %c = stablehlo.add %b, %wide : tensor<300000xi32>
      %j_next = stablehlo.add %j, %one : tensor<i32>
      stablehlo.return %j_next, %c : tensor<i32>, tensor<300000xi32>
    }
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %s#1 : tensor<i32>, tensor<300000xi32>
  }
  %h = stablehlo.slice %r#1 [0:2] : (tensor<300000xi32>) -> tensor<2xi32>
  check.expect_eq_const %h, dense<[21, 22]> : tensor<2xi32>
  return
}

// -----

// Each step of a narrow counter is read from the array that the loop changes. A second counter
// only counts, and a check reads both while the loop runs.
func.func @step_from_the_carry() {
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %ten = stablehlo.constant dense<10> : tensor<i8>
  %none = stablehlo.constant dense<0> : tensor<i64>
  %one = stablehlo.constant dense<1> : tensor<i64>
  %x = stablehlo.constant dense<1> : tensor<300000xi8>
  %r:3 = stablehlo.while(%i = %zero, %trips = %none, %a = %x) : tensor<i8>, tensor<i64>, tensor<300000xi8>
  cond {
    %go = stablehlo.compare LT, %i, %ten : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %item = stablehlo.dynamic_slice %a, %i, sizes = [1] : (tensor<300000xi8>, tensor<i8>) -> tensor<1xi8>
    %step = stablehlo.reshape %item : (tensor<1xi8>) -> tensor<i8>
    %i_next = stablehlo.add %i, %step : tensor<i8>
    %trips_next = stablehlo.add %trips, %one : tensor<i64>
    %power = stablehlo.shift_left %one, %trips_next : tensor<i64>
    %expected = stablehlo.subtract %power, %one : tensor<i64>
    %found = stablehlo.convert %i_next : (tensor<i8>) -> tensor<i64>
    check.expect_eq %found, %expected : tensor<i64>
    %b = stablehlo.add %a, %a : tensor<300000xi8>
    stablehlo.return %i_next, %trips_next, %b : tensor<i8>, tensor<i64>, tensor<300000xi8>
  }
  check.expect_eq_const %r#0, dense<15> : tensor<i8>
  check.expect_eq_const %r#1, dense<4> : tensor<i64>
  return
}
