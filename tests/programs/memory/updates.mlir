// `x[1:] = 1 + x[:-1]` reads the old `x` throughout.
func.func @update_reads_itself() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.constant dense<[0, 0, 0, 0]> : tensor<4xi32>
  %y_front = stablehlo.slice %x [0:3] : (tensor<4xi32>) -> tensor<3xi32>
  %y_ones = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<i32>) -> tensor<3xi32>
  %y_more = stablehlo.add %y_front, %y_ones : tensor<3xi32>
  %y = stablehlo.dynamic_update_slice %x, %y_more, %one : (tensor<4xi32>, tensor<3xi32>, tensor<i32>) -> tensor<4xi32>
  check.expect_eq_const %y, dense<[0, 1, 1, 1]> : tensor<4xi32>
  return
}

// -----

// The same in a loop, on a tiny array and on one that is not.
func.func @update_reads_itself_in_loop() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %x = stablehlo.constant dense<0> : tensor<4xi32>
  %big = stablehlo.constant dense<0> : tensor<100xi32>
  %once:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<4xi32>
  cond {
    %go = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %b_front = stablehlo.slice %a [0:3] : (tensor<4xi32>) -> tensor<3xi32>
    %b_ones = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<i32>) -> tensor<3xi32>
    %b_more = stablehlo.add %b_front, %b_ones : tensor<3xi32>
    %b = stablehlo.dynamic_update_slice %a, %b_more, %one : (tensor<4xi32>, tensor<3xi32>, tensor<i32>) -> tensor<4xi32>
    %i_next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %i_next, %b : tensor<i32>, tensor<4xi32>
  }
  check.expect_eq_const %once#1, dense<[0, 1, 1, 1]> : tensor<4xi32>
  %twice:2 = stablehlo.while(%j = %zero, %c = %big) : tensor<i32>, tensor<100xi32>
  cond {
    %go = stablehlo.compare LT, %j, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %d_front = stablehlo.slice %c [0:99] : (tensor<100xi32>) -> tensor<99xi32>
    %d_ones = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<i32>) -> tensor<99xi32>
    %d_more = stablehlo.add %d_front, %d_ones : tensor<99xi32>
    %d = stablehlo.dynamic_update_slice %c, %d_more, %one : (tensor<100xi32>, tensor<99xi32>, tensor<i32>) -> tensor<100xi32>
    %j_next = stablehlo.add %j, %one : tensor<i32>
    stablehlo.return %j_next, %d : tensor<i32>, tensor<100xi32>
  }
  %first = stablehlo.slice %twice#1 [0:4] : (tensor<100xi32>) -> tensor<4xi32>
  check.expect_eq_const %first, dense<[0, 1, 2, 2]> : tensor<4xi32>
  %last = stablehlo.slice %twice#1 [98:100] : (tensor<100xi32>) -> tensor<2xi32>
  check.expect_eq_const %last, dense<[2, 2]> : tensor<2xi32>
  return
}

// -----

// The old value is read after the update, through a reshape.
func.func @old_value_outlives_update() {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %x = stablehlo.iota dim = 0 : tensor<100xi32>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %square = stablehlo.reshape %x : (tensor<100xi32>) -> tensor<10x10xi32>
  %y_item = stablehlo.reshape %nine : (tensor<i32>) -> tensor<1xi32>
  %y = stablehlo.dynamic_update_slice %x, %y_item, %one : (tensor<100xi32>, tensor<1xi32>, tensor<i32>) -> tensor<100xi32>
  %old = stablehlo.reshape %square : (tensor<10x10xi32>) -> tensor<100xi32>
  %change = stablehlo.subtract %y, %old : tensor<100xi32>
  %h = stablehlo.slice %change [0:3] : (tensor<100xi32>) -> tensor<3xi32>
  check.expect_eq_const %h, dense<[0, 8, 0]> : tensor<3xi32>
  return
}
