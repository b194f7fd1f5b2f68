// passes: --place-on-host --refine-shapes
module attributes {loom.platform_index = 1} {
  func.func @main(%platform: tensor<i32> {jax.global_constant = "_platform_index"}, %x: tensor<2xf32>)
      -> tensor<2xf32> {
    %0 = "stablehlo.case"(%platform) ({
      %1 = stablehlo.custom_call @elsewhere(%x) : (tensor<2xf32>) -> tensor<2xf32>
      stablehlo.return %1 : tensor<2xf32>
    }, {
      %1 = stablehlo.negate %x : tensor<2xf32>
      stablehlo.return %1 : tensor<2xf32>
    }) : (tensor<i32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
