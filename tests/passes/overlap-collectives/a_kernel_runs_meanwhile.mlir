// passes: --hloom-optimize --request-aliases --settle-aliases --order-ops --alias --overlap-collectives
module attributes {mhlo.num_replicas = 2 : i32} {
  func.func @main(%x: tensor<64xf32>, %y: tensor<128xf32>) -> (tensor<64xf32>, tensor<128xf32>) {
    %0 = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>} : (tensor<64xf32>) -> tensor<64xf32>
    %1 = stablehlo.negate %0 : tensor<64xf32>
    %2 = stablehlo.abs %y : tensor<128xf32>
    return %1, %2 : tensor<64xf32>, tensor<128xf32>
  }
}
