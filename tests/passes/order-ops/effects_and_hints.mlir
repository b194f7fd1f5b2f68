// `first` stays before `second`; the hinted calls go to the ends.
func.func @main(%x: tensor<1024xf32>) -> (tensor<1024xf32>, tensor<1024xf32>, tensor<1024xf32>, tensor<1024xf32>) {
  %0 = stablehlo.custom_call @late(%x) {loom.schedule = "LATEST"} : (tensor<1024xf32>) -> tensor<1024xf32>
  %1 = stablehlo.custom_call @first(%x) {has_side_effect = true} : (tensor<1024xf32>) -> tensor<1024xf32>
  %2 = stablehlo.custom_call @second(%x) {has_side_effect = true} : (tensor<1024xf32>) -> tensor<1024xf32>
  %3 = stablehlo.custom_call @early(%x) {loom.schedule = "EARLIEST"} : (tensor<1024xf32>) -> tensor<1024xf32>
  return %0, %2, %1, %3 : tensor<1024xf32>, tensor<1024xf32>, tensor<1024xf32>, tensor<1024xf32>
}
