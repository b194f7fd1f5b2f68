// Loops that are unrolled, pruned or relieved of work.

// A few trips downwards.
func.func private @subject(%x: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %start = stablehlo.constant dense<7> : tensor<i32>
  %y:2 = stablehlo.while(%i = %start, %sum = %x) : tensor<i32>, tensor<i32>
  cond {
    %limit = stablehlo.constant dense<-2> : tensor<i32>
    %more = stablehlo.compare GE, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %step = stablehlo.constant dense<-3> : tensor<i32>
    %next = stablehlo.add %i, %step : tensor<i32>
    %wide = stablehlo.convert %i : (tensor<i32>) -> tensor<i32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %positive = stablehlo.maximum %wide, %zero : tensor<i32>
    %added = stablehlo.add %sum, %positive : tensor<i32>
    stablehlo.return %next, %added : tensor<i32>, tensor<i32>
  }
  return %y#0, %y#1 : tensor<i32>, tensor<i32>
}

func.func @main() {
  %x = stablehlo.constant dense<1000> : tensor<i32>
  %result0, %result1 = call @subject(%x)
      : (tensor<i32>) -> (tensor<i32>, tensor<i32>)
  check.expect_eq_const %result0, dense<-5> : tensor<i32>
  check.expect_eq_const %result1, dense<1012> : tensor<i32>
  return
}

// -----

// No trip.
func.func private @subject(%x: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %start = stablehlo.constant dense<7> : tensor<i32>
  %y:2 = stablehlo.while(%i = %start, %sum = %x) : tensor<i32>, tensor<i32>
  cond {
    %limit = stablehlo.constant dense<7> : tensor<i32>
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %step = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %step : tensor<i32>
    %wide = stablehlo.convert %i : (tensor<i32>) -> tensor<i32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %positive = stablehlo.maximum %wide, %zero : tensor<i32>
    %added = stablehlo.add %sum, %positive : tensor<i32>
    stablehlo.return %next, %added : tensor<i32>, tensor<i32>
  }
  return %y#0, %y#1 : tensor<i32>, tensor<i32>
}

func.func @main() {
  %x = stablehlo.constant dense<1000> : tensor<i32>
  %result0, %result1 = call @subject(%x)
      : (tensor<i32>) -> (tensor<i32>, tensor<i32>)
  check.expect_eq_const %result0, dense<7> : tensor<i32>
  check.expect_eq_const %result1, dense<1000> : tensor<i32>
  return
}

// -----

// A counter that wraps around before it stops.
func.func private @subject(%x: tensor<i32>) -> (tensor<i8>, tensor<i32>) {
  %start = stablehlo.constant dense<0> : tensor<i8>
  %y:2 = stablehlo.while(%i = %start, %sum = %x) : tensor<i8>, tensor<i32>
  cond {
    %limit = stablehlo.constant dense<120> : tensor<i8>
    %more = stablehlo.compare LT, %i, %limit : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %step = stablehlo.constant dense<100> : tensor<i8>
    %next = stablehlo.add %i, %step : tensor<i8>
    %wide = stablehlo.convert %i : (tensor<i8>) -> tensor<i32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %positive = stablehlo.maximum %wide, %zero : tensor<i32>
    %added = stablehlo.add %sum, %positive : tensor<i32>
    stablehlo.return %next, %added : tensor<i8>, tensor<i32>
  }
  return %y#0, %y#1 : tensor<i8>, tensor<i32>
}

func.func @main() {
  %x = stablehlo.constant dense<1000> : tensor<i32>
  %result0, %result1 = call @subject(%x)
      : (tensor<i32>) -> (tensor<i8>, tensor<i32>)
  check.expect_eq_const %result0, dense<120> : tensor<i8>
  check.expect_eq_const %result1, dense<1360> : tensor<i32>
  return
}

// -----

// Carries that swap are not invariant; a dead one, an invariant one and its work go.
func.func private @subject(%a: tensor<2xi32>, %b: tensor<2xi32>, %trips: tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %y:5 = stablehlo.while(%i = %zero, %p = %a, %q = %b, %fixed = %b, %dead = %a)
      : tensor<i32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
  cond {
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %square = stablehlo.multiply %fixed, %fixed : tensor<2xi32>
    %sum = stablehlo.add %p, %square : tensor<2xi32>
    %unused = stablehlo.add %dead, %sum : tensor<2xi32>
    stablehlo.return %next, %q, %sum, %fixed, %unused
        : tensor<i32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
  }
  return %y#1, %y#3 : tensor<2xi32>, tensor<2xi32>
}

func.func @main() {
  %a = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %b = stablehlo.constant dense<[3, 4]> : tensor<2xi32>
  %trips = stablehlo.constant dense<5> : tensor<i32>
  %result0, %result1 = call @subject(%a, %b, %trips)
      : (tensor<2xi32>, tensor<2xi32>, tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>)
  check.expect_eq_const %result0, dense<[21, 36]> : tensor<2xi32>
  check.expect_eq_const %result1, dense<[3, 4]> : tensor<2xi32>
  return
}
