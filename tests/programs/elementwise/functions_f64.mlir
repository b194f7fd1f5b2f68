// Expected values are the exact ones, rounded.

func.func @sqrt() {
  %x = stablehlo.constant dense<[
    2.0, 1.0e-320, 1.0e+308, -1.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "stablehlo.sqrt"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    1.4142135623730951, 9.99994433575849e-161, 1.0e+154, 0x7FF8000000000000, 0x7FF0000000000000,
    0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @rsqrt() {
  %x = stablehlo.constant dense<[
    2.0, 1.0e-320, 1.0e+308, 0.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "stablehlo.rsqrt"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    0.7071067811865476, 1.0000055664551363e+160, 1.0e-154, 0x7FF0000000000000, 0.0,
    0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @cbrt() {
  %x = stablehlo.constant dense<[
    -27.0, 2.0, 1.0e-320, 1.0e+308, 0.0, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "stablehlo.cbrt"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    -3.0, 1.2599210498948732, 2.1544266950262728e-107, 4.641588833612779e+102, 0.0,
    0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @exponential() {
  %x = stablehlo.constant dense<[
    -1.0, 0.3, 10.0, 709.5, -721.5, 0xFFF0000000000000, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<8xf64>
  %found = "stablehlo.exponential"(%x) : (tensor<8xf64>) -> tensor<8xf64>
  %expected = stablehlo.constant dense<[
    0.36787944117144233, 1.3498588075760032, 22026.465794806718, 1.3549863193146328e+308,
    4.534519844e-314, 0.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<8xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf64>, tensor<8xf64>
  return
}

// -----

func.func @exponential_minus_one() {
  %x = stablehlo.constant dense<[
    1.0e-320, 1.0e-05, 0.4, -3.0, 709.5, 0xFFF0000000000000, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<8xf64>
  %found = "stablehlo.exponential_minus_one"(%x) : (tensor<8xf64>) -> tensor<8xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 1.0000050000166668e-05, 0.49182469764127035, -0.950212931632136,
    1.3549863193146328e+308, -1.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<8xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf64>, tensor<8xf64>
  return
}

// -----

func.func @logistic() {
  %x = stablehlo.constant dense<[
    -714.5, -2.0, 0.1, 9.0, 0xFFF0000000000000, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "stablehlo.logistic"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    4.9727048185206e-311, 0.11920292202211756, 0.52497918747894, 0.9998766054240138, 0.0, 1.0,
    0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @log() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.7, 1.0001, 3.0, 1.0e+308, 0.0, -1.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<9xf64>
  %found = "stablehlo.log"(%x) : (tensor<9xf64>) -> tensor<9xf64>
  %expected = stablehlo.constant dense<[
    -736.8272408909739, -0.35667494393873245, 9.999500033329732e-05, 1.0986122886681098,
    709.1962086421661, 0xFFF0000000000000, 0x7FF8000000000000, 0x7FF0000000000000,
    0x7FF8000000000000
  ]> : tensor<9xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<9xf64>, tensor<9xf64>
  return
}

// -----

func.func @log_plus_one() {
  %x = stablehlo.constant dense<[
    1.0e-320, -0.999, 1.0e-05, 0.45, 1.0e+308, -1.0, -2.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<9xf64>
  %found = "stablehlo.log_plus_one"(%x) : (tensor<9xf64>) -> tensor<9xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, -6.907755278982136, 9.999950000333332e-06, 0.37156355643248307, 709.1962086421661,
    0xFFF0000000000000, 0x7FF8000000000000, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<9xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<9xf64>, tensor<9xf64>
  return
}

// -----

func.func @sine() {
  %x = stablehlo.constant dense<[
    1.0e-320, -1.0, 3.141592653589793, 100.0, 10000000000.0, 1.0e+308, 0x7FF0000000000000,
    0x7FF8000000000000
  ]> : tensor<8xf64>
  %found = "stablehlo.sine"(%x) : (tensor<8xf64>) -> tensor<8xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, -0.8414709848078965, 1.2246467991473532e-16, -0.5063656411097588, -0.4875060250875107,
    0.4533964905016491, 0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<8xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<8xf64>, tensor<8xf64>
  return
}

// -----

func.func @cosine() {
  %x = stablehlo.constant dense<[
    0.1, 1.5707963267948966, -4.0, 10000000000.0, 1.0e+308, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "stablehlo.cosine"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    0.9950041652780258, 6.123233995736766e-17, -0.6536436208636119, 0.873119622676856,
    -0.8913089376870335, 0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @tan() {
  %x = stablehlo.constant dense<[
    0.5, 1.5707963267948966, -100.0, 1.0e+308, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "stablehlo.tan"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    0.5463024898437905, 1.633123935319537e+16, 0.5872139151569291, -0.5086861259107568,
    0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @asin() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.3, -0.51, 1.0, 2.0, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "chlo.asin"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 0.3046926540153975, -0.5351847902755998, 1.5707963267948966, 0x7FF8000000000000,
    0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @acos() {
  %x = stablehlo.constant dense<[-1.0, -0.7, 0.2, 0.9999, 2.0, 0x7FF8000000000000]> : tensor<6xf64>
  %found = "chlo.acos"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    3.141592653589793, 2.3461938234056494, 1.369438406004566, 0.014142253477512098,
    0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @atan() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.4, -0.9, 7.0, 1.0e+308, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "chlo.atan"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 0.3805063771123649, -0.7328151017865066, 1.4288992721907328, 1.5707963267948966,
    -1.5707963267948966, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @sinh() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.01, -2.0, 710.2, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "chlo.sinh"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 0.010000166667500003, -3.6268604078470186, 1.3643036845527107e+308,
    0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @cosh() {
  %x = stablehlo.constant dense<[
    0.01, -2.0, 710.2, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<5xf64>
  %found = "chlo.cosh"(%x) : (tensor<5xf64>) -> tensor<5xf64>
  %expected = stablehlo.constant dense<[
    1.0000500004166681, 3.7621956910836314, 1.3643036845527107e+308, 0x7FF0000000000000,
    0x7FF8000000000000
  ]> : tensor<5xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<5xf64>, tensor<5xf64>
  return
}

// -----

func.func @tanh() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.6, -0.65, 4.0, 1.0e+308, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "stablehlo.tanh"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 0.5370495669980353, -0.5716699660851172, 0.999329299739067, 1.0, -1.0,
    0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @asinh() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.01, -3.0, 1.0e+308, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "chlo.asinh"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 0.009999833340832888, -1.8184464592320668, 709.889355822726, 0xFFF0000000000000,
    0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @acosh() {
  %x = stablehlo.constant dense<[
    1.0001, 3.0, 1.0e+308, 1.0, 0.5, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "chlo.acosh"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    0.014142017775251545, 1.762747174039086, 709.889355822726, 0.0, 0x7FF8000000000000,
    0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @atanh() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.01, -0.6, 0.9999, -1.0, 2.0, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "chlo.atanh"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    1.0e-320, 0.010000333353334763, -0.6931471805599453, 4.951718775643099, 0xFFF0000000000000,
    0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @erf() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.9, -1.1, 3.0, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "chlo.erf"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    1.1284e-320, 0.7969082124228322, -0.8802050695740817, 0.9999779095030014, -1.0,
    0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @erfc() {
  %x = stablehlo.constant dense<[
    -1.0, 0.01, 2.0, 27.0, 0xFFF0000000000000, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "chlo.erfc"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    1.8427007929497148, 0.9887165844441503, 0.004677734981047266, 5.23705e-319, 2.0, 0.0,
    0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @erf_inv() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.3, -0.99, 0.999999, -1.0, 2.0, 0x7FF8000000000000
  ]> : tensor<7xf64>
  %found = "chlo.erf_inv"(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %expected = stablehlo.constant dense<[
    8.864e-321, 0.2724627147267543, -1.8213863677184494, 3.458910737275499, 0xFFF0000000000000,
    0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<7xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<7xf64>, tensor<7xf64>
  return
}

// -----

func.func @bessel_i1e() {
  %x = stablehlo.constant dense<[
    0.01, -5.0, 9.0, 10000000000.0, 0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<6xf64>
  %found = "chlo.bessel_i1e"(%x) : (tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    0.004950311047118276, -0.16397226694454237, 0.1272249839358912, 3.989422803864723e-06, 0.0,
    0x7FF8000000000000
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 3 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @lgamma() {
  %x = stablehlo.constant dense<[
    1.0e-320, 0.5, 1.001, 7.5, 100.0, -0.5, -4.3, 0.0, -2.0, 0x7FF8000000000000
  ]> : tensor<10xf64>
  %found = "chlo.lgamma"(%x) : (tensor<10xf64>) -> tensor<10xf64>
  %expected = stablehlo.constant dense<[
    736.8272408909739, 0.5723649429247001, -0.0005763935982833062, 7.534364236758733,
    359.1342053695754, 1.2655121234846454, -2.282970827716943, 0x7FF0000000000000,
    0x7FF0000000000000, 0x7FF8000000000000
  ]> : tensor<10xf64>
  check.expect_close %found, %expected, max_ulp_difference = 3 : tensor<10xf64>, tensor<10xf64>
  return
}

// -----

func.func @digamma() {
  %x = stablehlo.constant dense<[
    0.1, 1.4616, 7.5, 100.0, -3.9, 0.0, -2.0, 0x7FF8000000000000
  ]> : tensor<8xf64>
  %found = "chlo.digamma"(%x) : (tensor<8xf64>) -> tensor<8xf64>
  %expected = stablehlo.constant dense<[
    -10.423754940411076, -3.110625123034165e-05, 1.9467574842460869, 4.600161852738087,
    -8.185090197209119, 0x7FF8000000000000, 0x7FF8000000000000, 0x7FF8000000000000
  ]> : tensor<8xf64>
  check.expect_close %found, %expected, max_ulp_difference = 3 : tensor<8xf64>, tensor<8xf64>
  return
}

// -----

func.func @atan2() {
  %x = stablehlo.constant dense<[1.0, -2.0, 0.0, 1.0e-320, 0x7FF0000000000000, 0.0]> : tensor<6xf64>
  %y = stablehlo.constant dense<[
    3.0, -3.0, -1.0, 1.0e-320, 0xFFF0000000000000, -0.0
  ]> : tensor<6xf64>
  %found = "stablehlo.atan2"(%x, %y) : (tensor<6xf64>, tensor<6xf64>) -> tensor<6xf64>
  %expected = stablehlo.constant dense<[
    0.3217505543966422, -2.5535900500422257, 3.141592653589793, 0.7853981633974483,
    2.356194490192345, 3.141592653589793
  ]> : tensor<6xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<6xf64>, tensor<6xf64>
  return
}

// -----

func.func @power() {
  %x = stablehlo.constant dense<[1.0001, 0.3, 1.0e-320, 1.0e+308]> : tensor<4xf64>
  %y = stablehlo.constant dense<[800000.0, -70.5, 0.5, -1.01]> : tensor<4xf64>
  %found = "stablehlo.power"(%x, %y) : (tensor<4xf64>, tensor<4xf64>) -> tensor<4xf64>
  %expected = stablehlo.constant dense<[
    5.518505632236419e+34, 7.293761233405625e+36, 9.99994433575849e-161, 8.31763771103e-312
  ]> : tensor<4xf64>
  check.expect_close %found, %expected, max_ulp_difference = 1 : tensor<4xf64>, tensor<4xf64>
  return
}

// -----

func.func @zeta() {
  %x = stablehlo.constant dense<[2.0, 1.5, 30.0, 4.0]> : tensor<4xf64>
  %y = stablehlo.constant dense<[1.0, 0.25, 2.5, -20.5]> : tensor<4xf64>
  %found = "chlo.zeta"(%x, %y) : (tensor<4xf64>, tensor<4xf64>) -> tensor<4xf64>
  %expected = stablehlo.constant dense<[
    1.6449340668482264, 10.213055360466601, 1.1529691685630237e-12, 32.46966105882883
  ]> : tensor<4xf64>
  check.expect_close %found, %expected, max_ulp_difference = 4 : tensor<4xf64>, tensor<4xf64>
  return
}

// -----

func.func @polygamma() {
  %x = stablehlo.constant dense<[0.0, 1.0, 2.0, 7.0]> : tensor<4xf64>
  %y = stablehlo.constant dense<[3.0, 0.5, 10.0, 2.5]> : tensor<4xf64>
  %found = "chlo.polygamma"(%x, %y) : (tensor<4xf64>, tensor<4xf64>) -> tensor<4xf64>
  %expected = stablehlo.constant dense<[
    0.9227843350984671, 4.934802200544679, -0.011049834970802067, 3.565236352523131
  ]> : tensor<4xf64>
  check.expect_close %found, %expected, max_ulp_difference = 4 : tensor<4xf64>, tensor<4xf64>
  return
}
