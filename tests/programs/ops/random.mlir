// Random bits and samples.
// The expected bits are those of XLA's CPU backend (jaxlib 0.10.2).

// Threefry pairs its words along the first even axis, or else the longest.
func.func @main() {
  %state = stablehlo.constant dense<[81985529216486895, 4294967294]> : tensor<2xui64>
  %state0, %bits0 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x2xui32>)
  %state1, %bits1 = stablehlo.rng_bit_generator %state0, algorithm = THREE_FRY
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x5x1xui8>)
  check.expect_eq_const %bits0, dense<[[3606077208, 2415015882], [183521293, 2925016947],
      [3124304064, 1381175464]]> : tensor<3x2xui32>
  check.expect_eq_const %bits1, dense<[[[72], [194], [95], [7], [132]], [[227], [183], [136],
      [23], [151]], [[160], [236], [75], [93], [128]]]> : tensor<3x5x1xui8>
  check.expect_eq_const %state1, dense<[81985529216486895, 4294967306]> : tensor<2xui64>
  return
}

// -----

// Threefry for a scalar, for wide types and for signed ones.
func.func @main() {
  %state = stablehlo.constant dense<[81985529216486895, 7]> : tensor<2xui64>
  %state0, %bits0 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<i16>)
  %state1, %bits1 = stablehlo.rng_bit_generator %state0, algorithm = THREE_FRY
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui64>)
  check.expect_eq_const %bits0, dense<17943> : tensor<i16>
  check.expect_eq_const %bits1, dense<[17135778783650969621, 11729802803130643019,
      3100118440547218734]> : tensor<3xui64>
  check.expect_eq_const %state1, dense<[81985529216486895, 11]> : tensor<2xui64>
  return
}

// -----

// Philox carries into the high half of its counter.
func.func @main() {
  %state = stablehlo.constant dense<[81985529216486895, 18446744073709551615, 7]> : tensor<3xui64>
  %state0, %bits0 = stablehlo.rng_bit_generator %state, algorithm = PHILOX
      : (tensor<3xui64>) -> (tensor<3xui64>, tensor<2x3xui32>)
  %state1, %bits1 = stablehlo.rng_bit_generator %state0, algorithm = PHILOX
      : (tensor<3xui64>) -> (tensor<3xui64>, tensor<3xui64>)
  check.expect_eq_const %bits0, dense<[[3639791265, 4026419956, 3371458919],
      [2994632594, 2423524831, 96257625]]> : tensor<2x3xui32>
  check.expect_eq_const %bits1, dense<[1639946952417854947, 3391661145144749231,
      9884130191958429858]> : tensor<3xui64>
  check.expect_eq_const %state1, dense<[81985529216486895, 3, 8]> : tensor<3xui64>
  return
}

// -----

// The default is Philox; with two words, the key is also the high half.
func.func @main() {
  %state = stablehlo.constant dense<[81985529216486895, 18446744073709551615]> : tensor<2xui64>
  %state0, %bits0 = stablehlo.rng_bit_generator %state, algorithm = DEFAULT
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<5xui16>)
  check.expect_eq_const %bits0, dense<[23027, 34272, 13193, 63100, 53860]> : tensor<5xui16>
  check.expect_eq_const %state0, dense<[81985529216486895, 1]> : tensor<2xui64>
  return
}

// -----

// Threefry gives the same bits inside two loops as outside them.
func.func @main() {
  %state = stablehlo.constant dense<[81985529216486895, 7]> : tensor<2xui64>
  %blank = stablehlo.constant dense<[0, 0, 0]> : tensor<3xui32>
  %trips = stablehlo.constant dense<3> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %after, %outside = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
  %outer:2 = stablehlo.while(%outer_i = %zero, %outer_x = %blank) : tensor<i32>, tensor<3xui32>
  cond {
    %more = stablehlo.compare LT, %outer_i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %inner:2 = stablehlo.while(%inner_i = %zero, %inner_x = %outer_x) : tensor<i32>, tensor<3xui32>
    cond {
      %more = stablehlo.compare LT, %inner_i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %unused, %bits = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY
          : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
      %sum = stablehlo.add %inner_x, %bits : tensor<3xui32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %next = stablehlo.add %inner_i, %one : tensor<i32>
      stablehlo.return %next, %sum : tensor<i32>, tensor<3xui32>
    }
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %outer_i, %one : tensor<i32>
    stablehlo.return %next, %inner#1 : tensor<i32>, tensor<3xui32>
  }
  check.expect_eq_const %outside, dense<[3356640791, 544688494, 3039885333]> : tensor<3xui32>
  check.expect_eq_const %outer#1, dense<[144996047, 607229150, 1589164221]> : tensor<3xui32>
  return
}

// -----

// Uniform integers reach the lower end, and stop short of the upper.
func.func @main() {
  %a = stablehlo.constant dense<-3> : tensor<i32>
  %b = stablehlo.constant dense<5> : tensor<i32>
  %shape = stablehlo.constant dense<100000> : tensor<1xi64>
  %x = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<100000xi32>
  %least = stablehlo.reduce(%x init: %b) applies stablehlo.minimum across dimensions = [0]
      : (tensor<100000xi32>, tensor<i32>) -> tensor<i32>
  %most = stablehlo.reduce(%x init: %a) applies stablehlo.maximum across dimensions = [0]
      : (tensor<100000xi32>, tensor<i32>) -> tensor<i32>
  check.expect_eq_const %least, dense<-3> : tensor<i32>
  check.expect_eq_const %most, dense<4> : tensor<i32>
  return
}

// -----

// So do uniform floats, however coarse the type.
func.func @main() {
  %a = stablehlo.constant dense<1.0> : tensor<bf16>
  %b = stablehlo.constant dense<2.0> : tensor<bf16>
  %shape = stablehlo.constant dense<100000> : tensor<1xi64>
  %x = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : (tensor<bf16>, tensor<bf16>, tensor<1xi64>) -> tensor<100000xbf16>
  %least = stablehlo.reduce(%x init: %b) applies stablehlo.minimum across dimensions = [0]
      : (tensor<100000xbf16>, tensor<bf16>) -> tensor<bf16>
  %most = stablehlo.reduce(%x init: %a) applies stablehlo.maximum across dimensions = [0]
      : (tensor<100000xbf16>, tensor<bf16>) -> tensor<bf16>
  check.expect_eq_const %least, dense<1.0> : tensor<bf16>
  check.expect_eq_const %most, dense<1.9921875> : tensor<bf16>
  return
}

// -----

// The first two moments of normal samples, rounded far more coarsely than they vary.
func.func @main() {
  %a = stablehlo.constant dense<1.0> : tensor<f32>
  %b = stablehlo.constant dense<2.0> : tensor<f32>
  %unit = stablehlo.constant dense<25000.0> : tensor<f32>
  %shape = stablehlo.constant dense<100000> : tensor<1xi64>
  %x = stablehlo.rng %a, %b, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<100000xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %squares = stablehlo.multiply %x, %x : tensor<100000xf32>
  %first = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<100000xf32>, tensor<f32>) -> tensor<f32>
  %second = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<100000xf32>, tensor<f32>) -> tensor<f32>
  %first_units = stablehlo.divide %first, %unit : tensor<f32>
  %first_rounded = stablehlo.round_nearest_even %first_units : tensor<f32>
  %second_units = stablehlo.divide %second, %unit : tensor<f32>
  %second_rounded = stablehlo.round_nearest_even %second_units : tensor<f32>
  check.expect_eq_const %first_rounded, dense<4.0> : tensor<f32>
  check.expect_eq_const %second_rounded, dense<20.0> : tensor<f32>
  return
}

// -----

// Two draws differ.
func.func @main() {
  %a = stablehlo.constant dense<0.0> : tensor<f32>
  %b = stablehlo.constant dense<1.0> : tensor<f32>
  %shape = stablehlo.constant dense<100000> : tensor<1xi64>
  %x = stablehlo.rng %a, %b, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<100000xf32>
  %y = stablehlo.rng %a, %b, %shape, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<100000xf32>
  %differs = stablehlo.compare NE, %x, %y : (tensor<100000xf32>, tensor<100000xf32>) -> tensor<100000xi1>
  %no = stablehlo.constant dense<false> : tensor<i1>
  %any = stablehlo.reduce(%differs init: %no) applies stablehlo.or across dimensions = [0]
      : (tensor<100000xi1>, tensor<i1>) -> tensor<i1>
  check.expect_eq_const %any, dense<true> : tensor<i1>
  return
}
