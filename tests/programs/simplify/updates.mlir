// Windows are added to a total of +0 and to one of -0, which the zeros around them turn into +0.
func.func private @subject(%u: tensor<2xf32>, %trips: tensor<i32>) -> (tensor<5xf32>, tensor<5xf32>) {
  %first = stablehlo.constant dense<2> : tensor<i32>
  %zeros = stablehlo.constant dense<0.0> : tensor<5xf32>
  %negative = stablehlo.constant dense<-0.0> : tensor<5xf32>
  %y:3 = stablehlo.while(%i = %first, %p = %zeros, %q = %negative) : tensor<i32>, tensor<5xf32>, tensor<5xf32>
  cond {
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %here = stablehlo.dynamic_update_slice %zeros, %u, %i : (tensor<5xf32>, tensor<2xf32>, tensor<i32>) -> tensor<5xf32>
    %there = stablehlo.dynamic_update_slice %zeros, %u, %next : (tensor<5xf32>, tensor<2xf32>, tensor<i32>) -> tensor<5xf32>
    %more_p = stablehlo.add %here, %p : tensor<5xf32>
    %more_q = stablehlo.add %q, %there : tensor<5xf32>
    stablehlo.return %next, %more_p, %more_q : tensor<i32>, tensor<5xf32>, tensor<5xf32>
  }
  return %y#1, %y#2 : tensor<5xf32>, tensor<5xf32>
}

func.func @main() {
  %u = stablehlo.constant dense<[1.0, 10.0]> : tensor<2xf32>
  %trips = stablehlo.constant dense<5> : tensor<i32>
  %p, %q = call @subject(%u, %trips) : (tensor<2xf32>, tensor<i32>) -> (tensor<5xf32>, tensor<5xf32>)
  check.expect_eq_const %p, dense<[0.0, 0.0, 1.0, 12.0, 20.0]> : tensor<5xf32>
  %bits = stablehlo.bitcast_convert %q : (tensor<5xf32>) -> tensor<5xi32>
  check.expect_eq_const %bits, dense<[0, 0, 0, 0x40400000, 0x41F00000]> : tensor<5xi32>
  return
}

// -----

// An update that is chosen, and one that is not.
func.func private @subject(%x: tensor<4xi32>, %u: tensor<2xi32>, %i: tensor<i32>, %p: tensor<i1>) -> (tensor<4xi32>, tensor<4xi32>) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %all = stablehlo.broadcast_in_dim %p, dims = [] : (tensor<i1>) -> tensor<4xi1>
  %here = stablehlo.dynamic_update_slice %x, %u, %i : (tensor<4xi32>, tensor<2xi32>, tensor<i32>) -> tensor<4xi32>
  %there = stablehlo.dynamic_update_slice %x, %u, %one : (tensor<4xi32>, tensor<2xi32>, tensor<i32>) -> tensor<4xi32>
  %0 = stablehlo.select %all, %here, %x : tensor<4xi1>, tensor<4xi32>
  %1 = stablehlo.select %p, %x, %there : tensor<i1>, tensor<4xi32>
  return %0, %1 : tensor<4xi32>, tensor<4xi32>
}

func.func @main() {
  %x = stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %u = stablehlo.constant dense<[8, 9]> : tensor<2xi32>
  %i = stablehlo.constant dense<7> : tensor<i32>
  %p = stablehlo.constant dense<true> : tensor<i1>
  %chosen, %kept = call @subject(%x, %u, %i, %p)
      : (tensor<4xi32>, tensor<2xi32>, tensor<i32>, tensor<i1>) -> (tensor<4xi32>, tensor<4xi32>)
  check.expect_eq_const %chosen, dense<[1, 2, 8, 9]> : tensor<4xi32>
  check.expect_eq_const %kept, dense<[1, 2, 3, 4]> : tensor<4xi32>
  return
}

// -----

// Sums of scatters with repeated and stray indices, added to totals of +0 and of -0; and a scatter that is no sum.
func.func private @subject(%u: tensor<3xf32>, %ids: tensor<3xi32>, %trips: tensor<i32>) -> (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>) {
  %first = stablehlo.constant dense<0> : tensor<i32>
  %zeros = stablehlo.constant dense<0.0> : tensor<6xf32>
  %negative = stablehlo.constant dense<-0.0> : tensor<6xf32>
  %y:4 = stablehlo.while(%i = %first, %p = %zeros, %q = %negative, %r = %zeros) : tensor<i32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>
  cond {
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %shift = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<3xi32>
    %up = stablehlo.add %ids, %shift : tensor<3xi32>
    %down = stablehlo.subtract %ids, %shift : tensor<3xi32>
    %minus_u = stablehlo.negate %u : tensor<3xf32>
    %here = "stablehlo.scatter"(%zeros, %up, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) : (tensor<6xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<6xf32>
    %there = "stablehlo.scatter"(%zeros, %down, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) : (tensor<6xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<6xf32>
    %taken = "stablehlo.scatter"(%zeros, %up, %minus_u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) : (tensor<6xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<6xf32>
    %most = "stablehlo.scatter"(%zeros, %up, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.maximum %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) : (tensor<6xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<6xf32>
    %both = stablehlo.add %here, %there : tensor<6xf32>
    %more_p = stablehlo.add %both, %p : tensor<6xf32>
    %more_q = stablehlo.add %q, %taken : tensor<6xf32>
    %more_r = stablehlo.add %r, %most : tensor<6xf32>
    stablehlo.return %next, %more_p, %more_q, %more_r : tensor<i32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>
  }
  return %y#1, %y#2, %y#3 : tensor<6xf32>, tensor<6xf32>, tensor<6xf32>
}

func.func @main() {
  %u = stablehlo.constant dense<[1.0, 2.0, 5.0]> : tensor<3xf32>
  %ids = stablehlo.constant dense<[0, 0, 1]> : tensor<3xi32>
  %trips = stablehlo.constant dense<2> : tensor<i32>
  %p, %q, %r = call @subject(%u, %ids, %trips) : (tensor<3xf32>, tensor<3xi32>, tensor<i32>) -> (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>)
  check.expect_eq_const %p, dense<[11.0, 13.0, 5.0, 0.0, 0.0, 0.0]> : tensor<6xf32>
  %bits = stablehlo.bitcast_convert %q : (tensor<6xf32>) -> tensor<6xui32>
  check.expect_eq_const %bits, dense<[0xC0400000, 0xC1000000, 0xC0A00000, 0, 0, 0]> : tensor<6xui32>
  check.expect_eq_const %r, dense<[2.0, 7.0, 5.0, 0.0, 0.0, 0.0]> : tensor<6xf32>
  return
}
