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
