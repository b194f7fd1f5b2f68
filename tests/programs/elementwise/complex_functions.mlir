// Expected values are the exact ones, rounded.

func.func @sqrt() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (-1.7e+308, 1.7e+308), (0.0, 1.0e-320)
  ]> : tensor<5xcomplex<f64>>
  %found = "stablehlo.sqrt"(%x) : (tensor<5xcomplex<f64>>) -> tensor<5xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.8944271909999159, 0.447213595499958), (3.1622776601683796e-31, 1.5811388300841898),
    (1.224744871391589, -1.224744871391589), (5.933645827121221e+153, 1.4325088230154573e+154),
    (7.0710284513028335e-161, 7.0710284513028335e-161)
  ]> : tensor<5xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<5xcomplex<f64>>, tensor<5xcomplex<f64>>
  return
}

// -----

func.func @rsqrt() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.rsqrt"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.8944271909999159, -0.4472135954999579), (1.2649110640673518e-31, -0.6324555320336759),
    (0.408248290463863, 0.408248290463863)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @cbrt() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (1.0e+300, 1.0e-20)
  ]> : tensor<4xcomplex<f64>>
  %found = "stablehlo.cbrt"(%x) : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.9526082218220564, 0.3041998943409083), (0.6786044041487267, 1.1753773062255988),
    (1.2490247664834064, -0.7211247851537042), (1.0e+100, 3.333333333333333e-221)
  ]> : tensor<4xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @exponential() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (710.0, 1.0e-300)
  ]> : tensor<4xcomplex<f64>>
  %found = "stablehlo.exponential"(%x) : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (1.269482393459676, 1.3071080198026634), (0.0820849986238988, 8.20849986238988e-32),
    (-0.9899924966004454, -0.1411200080598672), (0x7FF0000000000000, 223399476.61617112)
  ]> : tensor<4xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @exponential_minus_one() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.exponential_minus_one"(%x)
    : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.26948239345967595, 1.3071080198026634), (-0.9179150013761012, 8.20849986238988e-32),
    (-1.9899924966004454, -0.1411200080598672)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @logistic() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.logistic"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.6691273716327357, 0.19056603713622144), (0.07585818002124355, 7.010371654510816e-32),
    (0.5, -7.050709973585859)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @log() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (1.0e+308, 1.0e+308), (1.0e-320, 1.0e-320)
  ]> : tensor<5xcomplex<f64>>
  %found = "stablehlo.log"(%x) : (tensor<5xcomplex<f64>>) -> tensor<5xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (2.2204460492503132e-17, 0.9272952180016123), (0.9162907318741551, 3.141592653589793),
    (1.0986122886681098, -1.5707963267948966), (709.542782232446, 0.7853981633974483),
    (-736.4806673006939, 0.7853981633974483)
  ]> : tensor<5xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<5xcomplex<f64>>, tensor<5xcomplex<f64>>
  return
}

// -----

func.func @log_plus_one() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (-5.0e-41, 1.0e-20), (-1.0, 1.0e-200)
  ]> : tensor<5xcomplex<f64>>
  %found = "stablehlo.log_plus_one"(%x) : (tensor<5xcomplex<f64>>) -> tensor<5xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.5815754049028404, 0.46364760900080615), (0.4054651081081644, 3.141592653589793),
    (1.151292546497023, -1.2490457723982544), (-1.94931682457305e-57, 1.0e-20),
    (-460.51701859880916, 1.5707963267948966)
  ]> : tensor<5xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<5xcomplex<f64>>, tensor<5xcomplex<f64>>
  return
}

// -----

func.func @sine() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.sine"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.7551725760865238, 0.7329854969137857), (-0.5984721441039565, -8.011436155469337e-31),
    (1.0067661995777766e-199, -10.017874927409903)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @cosine() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.cosine"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (1.1038326938102014, -0.5014623584193467), (-0.8011436155469337, 5.984721441039566e-31),
    (10.067661995777765, 1.0017874927409902e-199)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @tan() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.tan"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.31703926782658287, 0.808065172259716), (0.7470222972386603, 1.5580423125717254e-30),
    (9.866037165440191e-203, -0.9950547536867305)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @asin() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (1.7e+308, -1.7e+308)
  ]> : tensor<4xcomplex<f64>>
  %found = "chlo.asin"(%x) : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.4636476090008061, 0.8047189562170503), (-1.5707963267948966, 1.566799236972411),
    (3.1622776601683792e-201, -1.8184464592320668), (0.7853981633974483, -710.7665576640682)
  ]> : tensor<4xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @acos() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "chlo.acos"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (1.1071487177940906, -0.8047189562170503), (3.141592653589793, -1.566799236972411),
    (1.5707963267948966, 1.8184464592320668)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @atan() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "chlo.atan"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.7853981633974483, 0.5493061443340549), (-1.1902899496825317, 1.3793103448275862e-31),
    (1.5707963267948966, -0.34657359027997264)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @sinh() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "chlo.sinh"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.4435608222125864, 0.8504006948556228), (-6.0502044810397875, 6.1322894796636866e-30),
    (-9.899924966004455e-201, -0.1411200080598672)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @cosh() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "chlo.cosh"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.8259215712470895, 0.4567073249470405), (6.132289479663686, -6.050204481039788e-30),
    (-0.9899924966004454, -1.4112000805986722e-201)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @tanh() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (300.0, 1.0)
  ]> : tensor<4xcomplex<f64>>
  %found = "stablehlo.tanh"(%x) : (tensor<4xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.8473188881809383, 0.561099223207919), (-0.9866142981514303, 2.6592226683160623e-32),
    (1.0203195169424269e-200, 0.1425465430742778), (1.0, 4.819997531428952e-261)
  ]> : tensor<4xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>
  return
}

// -----

func.func @asinh() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "chlo.asinh"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.7127084715353063, 0.684719203002283), (-1.6472311463710958, 3.7139067635410377e-31),
    (1.762747174039086, -1.5707963267948966)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @acosh() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0)
  ]> : tensor<3xcomplex<f64>>
  %found = "chlo.acosh"(%x) : (tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.8047189562170503, 1.1071487177940906), (1.566799236972411, 3.141592653589793),
    (1.8184464592320668, -1.5707963267948966)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @atanh() {
  %x = stablehlo.constant dense<[
    (0.6, 0.8), (-2.5, 1.0e-30), (1.0e-200, -3.0), (1.0, 1.0e-200), (1.0e+300, 1.0e+300)
  ]> : tensor<5xcomplex<f64>>
  %found = "chlo.atanh"(%x) : (tensor<5xcomplex<f64>>) -> tensor<5xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0.34657359027997264, 0.7853981633974483), (-0.4236489301936018, 1.5707963267948966),
    (1.0e-201, -1.2490457723982544), (230.60508288968455, 0.7853981633974483),
    (5.0e-301, 1.5707963267948966)
  ]> : tensor<5xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 3
    : tensor<5xcomplex<f64>>, tensor<5xcomplex<f64>>
  return
}

// -----

func.func @power() {
  %x = stablehlo.constant dense<[
    (0.0, 1.0), (2.0, 1.0), (0.0, 0.0), (0.0, 0.0)
  ]> : tensor<4xcomplex<f32>>
  %y = stablehlo.constant dense<[
    (0.0, 1.0), (0.5, -1.0), (0.0, 0.0), (2.0, 0.0)
  ]> : tensor<4xcomplex<f32>>
  %found = "stablehlo.power"(%x, %y)
    : (tensor<4xcomplex<f32>>, tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  %expected = stablehlo.constant dense<[
    (0.20787957, 0.0), (1.997812, -1.2887101), (1.0, 0.0), (0.0, 0.0)
  ]> : tensor<4xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 1
    : tensor<4xcomplex<f32>>, tensor<4xcomplex<f32>>
  return
}

// -----

func.func @atan2() {
  %x = stablehlo.constant dense<[(1.0, 0.5)]> : tensor<1xcomplex<f32>>
  %y = stablehlo.constant dense<[(2.0, -1.0)]> : tensor<1xcomplex<f32>>
  %found = "stablehlo.atan2"(%x, %y)
    : (tensor<1xcomplex<f32>>, tensor<1xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %expected = stablehlo.constant dense<[(0.33737049, 0.37908688)]> : tensor<1xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 1
    : tensor<1xcomplex<f32>>, tensor<1xcomplex<f32>>
  return
}

// -----

func.func @the_sign_of_zero_chooses_the_side_of_a_cut() {
  %x = stablehlo.constant dense<[(-4.0, 0.0), (-4.0, -0.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.sqrt"(%x) : (tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(0.0, 2.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}
