// A loop of a few numbers whose count nothing foretells, with a branch: Collatz's steps from 27.
func.func @branch_in_a_loop_without_a_count() {
  %start = stablehlo.constant dense<27> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %none = stablehlo.constant dense<0.0> : tensor<2xf32>
  %up = stablehlo.constant dense<[1.0, 0.0]> : tensor<2xf32>
  %down = stablehlo.constant dense<[0.0, 1.0]> : tensor<2xf32>
  %r:2 = stablehlo.while(%n = %start, %steps = %none) : tensor<i32>, tensor<2xf32>
  cond {
    %go = stablehlo.compare GT, %n, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %odd = stablehlo.and %n, %one : tensor<i32>
    %index = stablehlo.subtract %zero, %odd : tensor<i32>
    %next:2 = "stablehlo.case"(%index) ({
      %half = stablehlo.shift_right_logical %n, %one : tensor<i32>
      %counted = stablehlo.add %steps, %down : tensor<2xf32>
      stablehlo.return %half, %counted : tensor<i32>, tensor<2xf32>
    }, {
      %triple = stablehlo.multiply %n, %three : tensor<i32>
      %more = stablehlo.add %triple, %one : tensor<i32>
      %counted = stablehlo.add %steps, %up : tensor<2xf32>
      stablehlo.return %more, %counted : tensor<i32>, tensor<2xf32>
    }) : (tensor<i32>) -> (tensor<i32>, tensor<2xf32>)
    stablehlo.return %next#0, %next#1 : tensor<i32>, tensor<2xf32>
  }
  check.expect_eq_const %r#1, dense<[41.0, 70.0]> : tensor<2xf32>
  return
}

// -----

// Each trip reads what other threads wrote in the one before: the array is turned by one place,
// and a sum over all of it goes to an array that is too large to keep in shared memory.
func.func @threads_meet_in_each_trip() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<11> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<700xi32>
  %log = stablehlo.constant dense<-1> : tensor<5000xi32>
  %r:3 = stablehlo.while(%i = %zero, %a = %x, %sums = %log) : tensor<i32>, tensor<700xi32>, tensor<5000xi32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %head = stablehlo.slice %a [0:1] : (tensor<700xi32>) -> tensor<1xi32>
    %tail = stablehlo.slice %a [1:700] : (tensor<700xi32>) -> tensor<699xi32>
    %twice = stablehlo.add %head, %head : tensor<1xi32>
    %turned = stablehlo.concatenate %tail, %twice, dim = 0 : (tensor<699xi32>, tensor<1xi32>) -> tensor<700xi32>
    %sum = stablehlo.reduce(%turned init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<700xi32>, tensor<i32>) -> tensor<i32>
    %entry = stablehlo.reshape %sum : (tensor<i32>) -> tensor<1xi32>
    %logged = stablehlo.dynamic_update_slice %sums, %entry, %i : (tensor<5000xi32>, tensor<1xi32>, tensor<i32>) -> tensor<5000xi32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %turned, %logged : tensor<i32>, tensor<700xi32>, tensor<5000xi32>
  }
  %ends = stablehlo.slice %r#1 [687:692] : (tensor<700xi32>) -> tensor<5xi32>
  check.expect_eq_const %ends, dense<[698, 699, 0, 2, 4]> : tensor<5xi32>
  %last = stablehlo.slice %r#2 [8:12] : (tensor<5000xi32>) -> tensor<4xi32>
  check.expect_eq_const %last, dense<[244686, 244695, 244705, -1]> : tensor<4xi32>
  return
}
