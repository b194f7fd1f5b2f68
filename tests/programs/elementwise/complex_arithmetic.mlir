func.func @add() {
  %x = stablehlo.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<[(3.0, 4.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.add"(%x, %y)
    : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(4.0, 6.0), (3.0, -3.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @subtract() {
  %x = stablehlo.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<[(3.0, 4.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.subtract"(%x, %y)
    : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(-2.0, -2.0), (3.0, 1.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @multiply() {
  %x = stablehlo.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<[(3.0, 4.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.multiply"(%x, %y)
    : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(-5.0, 10.0), (-2.0, -6.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @divide() {
  %x = stablehlo.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<[(3.0, 4.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.divide"(%x, %y)
    : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(0.44, 0.08), (0.5, 1.5)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @maximum() {
  %x = stablehlo.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<[(3.0, 4.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.maximum"(%x, %y)
    : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(3.0, 4.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @minimum() {
  %x = stablehlo.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<[(3.0, 4.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.minimum"(%x, %y)
    : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(1.0, 2.0), (0.0, -2.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @divide_at_the_edges() {
  %x = stablehlo.constant dense<[
    (1.0, 1.0), (1.0, 1.0), (1.0e+300, 1.0e+300)
  ]> : tensor<3xcomplex<f64>>
  %y = stablehlo.constant dense<[
    (0.0, 0.0), (0x7FF0000000000000, 0x7FF0000000000000), (1.0e+300, 1.0e+300)
  ]> : tensor<3xcomplex<f64>>
  %found = "stablehlo.divide"(%x, %y)
    : (tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>) -> tensor<3xcomplex<f64>>
  %expected = stablehlo.constant dense<[
    (0x7FF0000000000000, 0x7FF0000000000000), (0.0, 0.0), (1.0, 0.0)
  ]> : tensor<3xcomplex<f64>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<3xcomplex<f64>>, tensor<3xcomplex<f64>>
  return
}

// -----

func.func @abs() {
  %x = stablehlo.constant dense<[
    (3.0, 4.0), (3.214525821558802e+301, 4.2860344287450693e+301), (1.5e-323, 2.0e-323),
    (0x7FF8000000000000, 0x7FF0000000000000)
  ]> : tensor<4xcomplex<f64>>
  %found = "stablehlo.abs"(%x) : (tensor<4xcomplex<f64>>) -> tensor<4xf64>
  %expected = stablehlo.constant dense<[
    5.0, 5.357543035931337e+301, 2.5e-323, 0x7FF0000000000000
  ]> : tensor<4xf64>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<4xf64>, tensor<4xf64>
  return
}

// -----

func.func @sign() {
  %x = stablehlo.constant dense<[(3.0, -4.0), (0.0, 0.0)]> : tensor<2xcomplex<f32>>
  %found = "stablehlo.sign"(%x) : (tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(0.6, -0.8), (0.0, 0.0)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @negate() {
  %x = stablehlo.constant dense<[(3.0, -4.0)]> : tensor<1xcomplex<f32>>
  %found = "stablehlo.negate"(%x) : (tensor<1xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %expected = stablehlo.constant dense<[(-3.0, 4.0)]> : tensor<1xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<1xcomplex<f32>>, tensor<1xcomplex<f32>>
  return
}

// -----

func.func @conj() {
  %x = stablehlo.constant dense<[(3.0, -4.0)]> : tensor<1xcomplex<f32>>
  %found = "chlo.conj"(%x) : (tensor<1xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %expected = stablehlo.constant dense<[(3.0, 4.0)]> : tensor<1xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<1xcomplex<f32>>, tensor<1xcomplex<f32>>
  return
}

// -----

func.func @square() {
  %x = stablehlo.constant dense<[(3.0, -4.0), (3.0e+38, 3.0e+38)]> : tensor<2xcomplex<f32>>
  %found = "chlo.square"(%x) : (tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %expected = stablehlo.constant dense<[(-7.0, -24.0), (0.0, 0x7F800000)]> : tensor<2xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
  return
}

// -----

func.func @real() {
  %x = stablehlo.constant dense<[(3.0, -4.0)]> : tensor<1xcomplex<f32>>
  %found = "stablehlo.real"(%x) : (tensor<1xcomplex<f32>>) -> tensor<1xf32>
  %expected = stablehlo.constant dense<[3.0]> : tensor<1xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<1xf32>, tensor<1xf32>
  return
}

// -----

func.func @imag() {
  %x = stablehlo.constant dense<[(3.0, -4.0)]> : tensor<1xcomplex<f32>>
  %found = "stablehlo.imag"(%x) : (tensor<1xcomplex<f32>>) -> tensor<1xf32>
  %expected = stablehlo.constant dense<[-4.0]> : tensor<1xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<1xf32>, tensor<1xf32>
  return
}

// -----

func.func @imag_of_a_real_number() {
  %x = stablehlo.constant dense<[3.0]> : tensor<1xf32>
  %found = "stablehlo.imag"(%x) : (tensor<1xf32>) -> tensor<1xf32>
  %expected = stablehlo.constant dense<[0.0]> : tensor<1xf32>
  check.expect_close %found, %expected, max_ulp_difference = 0 : tensor<1xf32>, tensor<1xf32>
  return
}

// -----

func.func @complex() {
  %x = stablehlo.constant dense<[3.0]> : tensor<1xf32>
  %y = stablehlo.constant dense<[-4.0]> : tensor<1xf32>
  %found = "stablehlo.complex"(%x, %y) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xcomplex<f32>>
  %expected = stablehlo.constant dense<[(3.0, -4.0)]> : tensor<1xcomplex<f32>>
  check.expect_close %found, %expected, max_ulp_difference = 0
    : tensor<1xcomplex<f32>>, tensor<1xcomplex<f32>>
  return
}
