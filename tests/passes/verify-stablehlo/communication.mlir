// passes: --split-input-file --verify-stablehlo
func.func @missing_id(%x: tensor<2x3xf32>) {
  // error below
  %0 = "stablehlo.all_gather"(%x) {all_gather_dim = 0 : i64, replica_groups = dense<[[0, 2]]> : tensor<1x2xi64>}
    : (tensor<2x3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @two_sources(%x: tensor<2x3xf32>) {
  // error below
  %0 = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[0, 2], [1, 2]]> : tensor<2x2xi64>}
    : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @no_token(%x: tensor<2x3xf32>) {
  // error below
  %0 = "stablehlo.outfeed"(%x) : (tensor<2x3xf32>) -> !stablehlo.token
  return
}
