func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  // error below
  %0 = stablehlo.negate %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}
