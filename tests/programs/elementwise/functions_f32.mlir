// Expected values are the exact ones, rounded.

func.func @sqrt() {
  %x = stablehlo.constant dense<[
    2.0, 1.0e-42, 3.0e+38, -1.0, 0x7F800000, 0x7FC00000
  ]> : tensor<6xf32>
  %found = "stablehlo.sqrt"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    1.4142135, 1.0002635e-21, 1.7320508e+19, 0x7FC00000, 0x7F800000, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @rsqrt() {
  %x = stablehlo.constant dense<[
    2.0, 1.0e-42, 3.0e+38, 0.0, 0x7F800000, 0x7FC00000
  ]> : tensor<6xf32>
  %found = "stablehlo.rsqrt"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    0.70710677, 9.9973656e+20, 5.773503e-20, 0x7F800000, 0.0, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @cbrt() {
  %x = stablehlo.constant dense<[
    -27.0, 2.0, 1.0e-42, 3.0e+38, 0.0, 0xFF800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "stablehlo.cbrt"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    -3.0, 1.2599211, 1.00017566e-14, 6.6943294e+12, 0.0, 0xFF800000, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @exponential() {
  %x = stablehlo.constant dense<[
    -1.0, 0.3, 10.0, 88.5, -100.5, 0xFF800000, 0x7F800000, 0x7FC00000
  ]> : tensor<8xf32>
  %found = "stablehlo.exponential"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %expected = stablehlo.constant dense<[
    0.36787945, 1.3498589, 22026.465, 2.723088e+38, 2.2e-44, 0.0, 0x7F800000, 0x7FC00000
  ]> : tensor<8xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf32>, tensor<8xf32>
  return
}

// -----

func.func @exponential_minus_one() {
  %x = stablehlo.constant dense<[
    1.0e-42, 1.0e-05, 0.4, -3.0, 88.5, 0xFF800000, 0x7F800000, 0x7FC00000
  ]> : tensor<8xf32>
  %found = "stablehlo.exponential_minus_one"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 1.000005e-05, 0.49182472, -0.95021296, 2.723088e+38, -1.0, 0x7F800000, 0x7FC00000
  ]> : tensor<8xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf32>, tensor<8xf32>
  return
}

// -----

func.func @logistic() {
  %x = stablehlo.constant dense<[
    -93.5, -2.0, 0.1, 9.0, 0xFF800000, 0x7F800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "stablehlo.logistic"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    2.4744e-41, 0.11920292, 0.5249792, 0.9998766, 0.0, 1.0, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @log() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.7, 1.0001, 3.0, 3.0e+38, 0.0, -1.0, 0x7F800000, 0x7FC00000
  ]> : tensor<9xf32>
  %found = "stablehlo.log"(%x) : (tensor<9xf32>) -> tensor<9xf32>
  %expected = stablehlo.constant dense<[
    -96.708046, -0.35667497, 0.000100011595, 1.0986123, 88.59685, 0xFF800000, 0x7FC00000,
    0x7F800000, 0x7FC00000
  ]> : tensor<9xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<9xf32>, tensor<9xf32>
  return
}

// -----

func.func @log_plus_one() {
  %x = stablehlo.constant dense<[
    1.0e-42, -0.999, 1.0e-05, 0.45, 3.0e+38, -1.0, -2.0, 0x7F800000, 0x7FC00000
  ]> : tensor<9xf32>
  %found = "stablehlo.log_plus_one"(%x) : (tensor<9xf32>) -> tensor<9xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, -6.9077682, 9.99995e-06, 0.37156355, 88.59685, 0xFF800000, 0x7FC00000, 0x7F800000,
    0x7FC00000
  ]> : tensor<9xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<9xf32>, tensor<9xf32>
  return
}

// -----

func.func @sine() {
  %x = stablehlo.constant dense<[
    1.0e-42, -1.0, 3.1415927, 100.0, 1.0e+10, 3.0e+38, 0x7F800000, 0x7FC00000
  ]> : tensor<8xf32>
  %found = "stablehlo.sine"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, -0.84147096, -8.742278e-08, -0.50636566, -0.48750603, 0.8749049, 0x7FC00000, 0x7FC00000
  ]> : tensor<8xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf32>, tensor<8xf32>
  return
}

// -----

func.func @cosine() {
  %x = stablehlo.constant dense<[
    0.1, 1.5707964, -4.0, 1.0e+10, 3.0e+38, 0x7F800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "stablehlo.cosine"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    0.9950042, -4.371139e-08, -0.6536436, 0.87311965, -0.48429477, 0x7FC00000, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @tan() {
  %x = stablehlo.constant dense<[
    0.5, 1.5707964, -100.0, 3.0e+38, 0x7F800000, 0x7FC00000
  ]> : tensor<6xf32>
  %found = "stablehlo.tan"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    0.5463025, -2.2877332e+07, 0.58721393, -1.8065544, 0x7FC00000, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @asin() {
  %x = stablehlo.constant dense<[1.0e-42, 0.3, -0.51, 1.0, 2.0, 0x7FC00000]> : tensor<6xf32>
  %found = "chlo.asin"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 0.30469266, -0.5351848, 1.5707964, 0x7FC00000, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @acos() {
  %x = stablehlo.constant dense<[-1.0, -0.7, 0.2, 0.9999, 2.0, 0x7FC00000]> : tensor<6xf32>
  %found = "chlo.acos"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    3.1415927, 2.3461938, 1.3694384, 0.014143427, 0x7FC00000, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @atan() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.4, -0.9, 7.0, 3.0e+38, 0xFF800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "chlo.atan"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 0.3805064, -0.7328151, 1.4288993, 1.5707964, -1.5707964, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @sinh() {
  %x = stablehlo.constant dense<[1.0e-42, 0.01, -2.0, 89.2, 0xFF800000, 0x7FC00000]> : tensor<6xf32>
  %found = "chlo.sinh"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 0.0100001665, -3.6268604, 2.7418043e+38, 0xFF800000, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @cosh() {
  %x = stablehlo.constant dense<[0.01, -2.0, 89.2, 0xFF800000, 0x7FC00000]> : tensor<5xf32>
  %found = "chlo.cosh"(%x) : (tensor<5xf32>) -> tensor<5xf32>
  %expected = stablehlo.constant dense<[
    1.00005, 3.7621956, 2.7418043e+38, 0x7F800000, 0x7FC00000
  ]> : tensor<5xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<5xf32>, tensor<5xf32>
  return
}

// -----

func.func @tanh() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.6, -0.65, 4.0, 3.0e+38, 0xFF800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "stablehlo.tanh"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 0.5370496, -0.57166994, 0.9993293, 1.0, -1.0, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @asinh() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.01, -3.0, 3.0e+38, 0xFF800000, 0x7FC00000
  ]> : tensor<6xf32>
  %found = "chlo.asinh"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 0.009999833, -1.8184465, 89.28999, 0xFF800000, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @acosh() {
  %x = stablehlo.constant dense<[
    1.0001, 3.0, 3.0e+38, 1.0, 0.5, 0x7F800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "chlo.acosh"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    0.014143191, 1.7627472, 89.28999, 0.0, 0x7FC00000, 0x7F800000, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @atanh() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.01, -0.6, 0.9999, -1.0, 2.0, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "chlo.atanh"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    1.0e-42, 0.010000333, -0.69314724, 4.951636, 0xFF800000, 0x7FC00000, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @erf() {
  %x = stablehlo.constant dense<[1.0e-42, 0.9, -1.1, 3.0, 0xFF800000, 0x7FC00000]> : tensor<6xf32>
  %found = "chlo.erf"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    1.13e-42, 0.7969082, -0.8802051, 0.9999779, -1.0, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @erfc() {
  %x = stablehlo.constant dense<[
    -1.0, 0.01, 2.0, 9.8, 0xFF800000, 0x7F800000, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "chlo.erfc"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    1.8427008, 0.9887166, 0.004677735, 1.12e-43, 2.0, 0.0, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @erf_inv() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.3, -0.99, 0.999999, -1.0, 2.0, 0x7FC00000
  ]> : tensor<7xf32>
  %found = "chlo.erf_inv"(%x) : (tensor<7xf32>) -> tensor<7xf32>
  %expected = stablehlo.constant dense<[
    8.87e-43, 0.27246273, -1.8213866, 3.4570746, 0xFF800000, 0x7FC00000, 0x7FC00000
  ]> : tensor<7xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf32>, tensor<7xf32>
  return
}

// -----

func.func @bessel_i1e() {
  %x = stablehlo.constant dense<[0.01, -5.0, 9.0, 1.0e+10, 0x7F800000, 0x7FC00000]> : tensor<6xf32>
  %found = "chlo.bessel_i1e"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    0.004950311, -0.16397227, 0.12722498, 3.989423e-06, 0.0, 0x7FC00000
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @lgamma() {
  %x = stablehlo.constant dense<[
    1.0e-42, 0.5, 1.001, 7.5, 100.0, -0.5, -4.3, 0.0, -2.0, 0x7FC00000
  ]> : tensor<10xf32>
  %found = "chlo.lgamma"(%x) : (tensor<10xf32>) -> tensor<10xf32>
  %expected = stablehlo.constant dense<[
    96.708046, 0.5723649, -0.0005764205, 7.534364, 359.13422, 1.2655121, -2.2829716, 0x7F800000,
    0x7F800000, 0x7FC00000
  ]> : tensor<10xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<10xf32>, tensor<10xf32>
  return
}

// -----

func.func @digamma() {
  %x = stablehlo.constant dense<[
    0.1, 1.4616, 7.5, 100.0, -3.9, 0.0, -2.0, 0x7FC00000
  ]> : tensor<8xf32>
  %found = "chlo.digamma"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %expected = stablehlo.constant dense<[
    -10.423755, -3.1158484e-05, 1.9467574, 4.600162, -8.1851, 0x7FC00000, 0x7FC00000, 0x7FC00000
  ]> : tensor<8xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf32>, tensor<8xf32>
  return
}

// -----

func.func @atan2() {
  %x = stablehlo.constant dense<[1.0, -2.0, 0.0, 1.0e-42, 0x7F800000, 0.0]> : tensor<6xf32>
  %y = stablehlo.constant dense<[3.0, -3.0, -1.0, 1.0e-42, 0xFF800000, -0.0]> : tensor<6xf32>
  %found = "stablehlo.atan2"(%x, %y) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  %expected = stablehlo.constant dense<[
    0.32175055, -2.55359, 3.1415927, 0.7853982, 2.3561945, 3.1415927
  ]> : tensor<6xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf32>, tensor<6xf32>
  return
}

// -----

func.func @power() {
  %x = stablehlo.constant dense<[1.0001, 0.3, 1.0e-42, 3.0e+38]> : tensor<4xf32>
  %y = stablehlo.constant dense<[800000.0, -70.5, 0.5, -1.01]> : tensor<4xf32>
  %found = "stablehlo.power"(%x, %y) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %expected = stablehlo.constant dense<[
    5.5922456e+34, 7.293741e+36, 1.0002635e-21, 1.374384e-39
  ]> : tensor<4xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @zeta() {
  %x = stablehlo.constant dense<[2.0, 1.5, 30.0, 4.0]> : tensor<4xf32>
  %y = stablehlo.constant dense<[1.0, 0.25, 2.5, -20.5]> : tensor<4xf32>
  %found = "chlo.zeta"(%x, %y) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %expected = stablehlo.constant dense<[
    1.644934, 10.213056, 1.1529692e-12, 32.46966
  ]> : tensor<4xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @polygamma() {
  %x = stablehlo.constant dense<[0.0, 1.0, 2.0, 7.0]> : tensor<4xf32>
  %y = stablehlo.constant dense<[3.0, 0.5, 10.0, 2.5]> : tensor<4xf32>
  %found = "chlo.polygamma"(%x, %y) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %expected = stablehlo.constant dense<[
    0.9227843, 4.934802, -0.011049835, 3.5652363
  ]> : tensor<4xf32>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<4xf32>, tensor<4xf32>
  return
}
