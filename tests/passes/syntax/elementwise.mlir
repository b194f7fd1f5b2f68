// passes:
func.func @main(%x: tensor<2xf32>, %any: tensor<?xf32>, %n: tensor<2xi32>) {
  %0 = stablehlo.add %x, %x {note = "kept"} : tensor<2xf32>
  %1 = stablehlo.subtract %x, %any : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xf32>
  %2 = "stablehlo.convert"(%n) : (tensor<2xi32>) -> tensor<2xf32>
  %3 = stablehlo.compare LT, %x, %x, TOTALORDER : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  %4 = stablehlo.compare NE, %n, %n : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi1>
  %5 = stablehlo.select %3, %x, %x : tensor<2xi1>, tensor<2xf32>
  %6 = stablehlo.complex %x, %x : tensor<2xcomplex<f32>>
  %7 = stablehlo.clamp %x, %x, %x : tensor<2xf32>
  %8 = stablehlo.reduce_precision %x, format = e5m10 : tensor<2xf32>
  %9 = stablehlo.log %x {result_accuracy = #stablehlo.result_accuracy<
    rtol = 0.5, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<2xf32>
  %10 = stablehlo.bitcast_convert %x : (tensor<2xf32>) -> tensor<2xi32>
  %11 = chlo.erf %x : tensor<2xf32> -> tensor<2xf32>
  %12 = chlo.zeta %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  %13 = chlo.broadcast_compare %x, %x {comparison_direction = #chlo<comparison_direction GE>}
    : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  %14 = "chlo.constant_like"(%x) {value = 1.5 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  return
}
