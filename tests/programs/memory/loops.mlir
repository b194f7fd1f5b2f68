// Three swaps exchange the carries.
func.func @swap() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %y = stablehlo.constant dense<7> : tensor<100xi32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %a = %x, %b = %y) : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b, %a : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  }
  %first = stablehlo.slice %r#1 [0:3] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %first, dense<[7, 7, 7]> : tensor<3xi32>
  %second = stablehlo.slice %r#2 [0:3] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %second, dense<[0, 1, 2]> : tensor<3xi32>
  return
}

// -----

// A stencil ends in either of its two buffers, or never starts.
func.func @stencil() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %n0 = stablehlo.constant dense<0> : tensor<i32>
  %r0:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %n0 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %b = stablehlo.pad %a, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b : tensor<i32>, tensor<100xi32>
  }
  %h0 = stablehlo.slice %r0#1 [10:12] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %h0, dense<[10, 11]> : tensor<2xi32>
  %n1 = stablehlo.constant dense<1> : tensor<i32>
  %r1:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %n1 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %b = stablehlo.pad %a, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b : tensor<i32>, tensor<100xi32>
  }
  %h1 = stablehlo.slice %r1#1 [10:12] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %h1, dense<[9, 10]> : tensor<2xi32>
  %n2 = stablehlo.constant dense<2> : tensor<i32>
  %r2:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %n2 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %b = stablehlo.pad %a, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b : tensor<i32>, tensor<100xi32>
  }
  %h2 = stablehlo.slice %r2#1 [10:12] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %h2, dense<[8, 9]> : tensor<2xi32>
  return
}

// -----

// `next = shifted(now) + before` ends in each turn of a ring of three.
func.func @leapfrog() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %y = stablehlo.constant dense<0> : tensor<100xi32>
  %n3 = stablehlo.constant dense<3> : tensor<i32>
  %r3:3 = stablehlo.while(%i = %zero, %now = %x, %before = %y) : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %n3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %shifted = stablehlo.pad %now, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %next = stablehlo.add %shifted, %before : tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %next, %now : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  }
  %now3 = stablehlo.slice %r3#1 [10:13] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %now3, dense<[25, 28, 31]> : tensor<3xi32>
  %before3 = stablehlo.slice %r3#2 [10:13] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %before3, dense<[18, 20, 22]> : tensor<3xi32>
  %n4 = stablehlo.constant dense<4> : tensor<i32>
  %r4:3 = stablehlo.while(%i = %zero, %now = %x, %before = %y) : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %n4 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %shifted = stablehlo.pad %now, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %next = stablehlo.add %shifted, %before : tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %next, %now : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  }
  %now4 = stablehlo.slice %r4#1 [10:13] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %now4, dense<[40, 45, 50]> : tensor<3xi32>
  %before4 = stablehlo.slice %r4#2 [10:13] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %before4, dense<[25, 28, 31]> : tensor<3xi32>
  %n5 = stablehlo.constant dense<5> : tensor<i32>
  %r5:3 = stablehlo.while(%i = %zero, %now = %x, %before = %y) : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %n5 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %shifted = stablehlo.pad %now, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %next = stablehlo.add %shifted, %before : tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %next, %now : tensor<i32>, tensor<100xi32>, tensor<100xi32>
  }
  %now5 = stablehlo.slice %r5#1 [10:13] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %now5, dense<[60, 68, 76]> : tensor<3xi32>
  %before5 = stablehlo.slice %r5#2 [10:13] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %before5, dense<[40, 45, 50]> : tensor<3xi32>
  return
}

// -----

// The body reads the initial value of a carry that it overwrites.
func.func @capture_of_initial_value() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %b = stablehlo.add %a, %x : tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b : tensor<i32>, tensor<100xi32>
  }
  %h = stablehlo.slice %r#1 [0:3] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %h, dense<[0, 4, 8]> : tensor<3xi32>
  return
}

// -----

// Three trips of three shifts and one more: twelve in all.
func.func @nested_stencils() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %inner:2 = stablehlo.while(%j = %zero, %b = %a) : tensor<i32>, tensor<100xi32>
    cond {
      %go = stablehlo.compare LT, %j, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      %c = stablehlo.pad %b, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
      %j_next = stablehlo.add %j, %one : tensor<i32>
      stablehlo.return %j_next, %c : tensor<i32>, tensor<100xi32>
    }
    %d = stablehlo.pad %inner#1, %zero, low = [1], high = [-1], interior = [0] : (tensor<100xi32>, tensor<i32>) -> tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %d : tensor<i32>, tensor<100xi32>
  }
  %h = stablehlo.slice %r#1 [11:15] : (tensor<100xi32>) -> tensor<4xi32>
  check.expect_eq_const %h, dense<[0, 0, 1, 2]> : tensor<4xi32>
  return
}

// -----

// The inner loop overwrites its carry, which starts from the same capture each time.
func.func @inner_loop_starts_afresh() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %sum = %x) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %inner:2 = stablehlo.while(%j = %zero, %b = %x) : tensor<i32>, tensor<100xi32>
    cond {
      %go = stablehlo.compare LT, %j, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      %c = stablehlo.add %b, %b : tensor<100xi32>
      %j_next = stablehlo.add %j, %one : tensor<i32>
      stablehlo.return %j_next, %c : tensor<i32>, tensor<100xi32>
    }
    %more = stablehlo.add %sum, %inner#1 : tensor<100xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %more : tensor<i32>, tensor<100xi32>
  }
  %h = stablehlo.slice %r#1 [0:3] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %h, dense<[0, 9, 18]> : tensor<3xi32>
  return
}
