// passes: --expand --lower-collectives
module attributes {mhlo.num_replicas = 2 : i32} {
  func.func @main(%x: tensor<65536xf32>) -> tensor<65536xf32> {
    %0 = "stablehlo.cross-replica-sum"(%x) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<65536xf32>) -> tensor<65536xf32>
    return %0 : tensor<65536xf32>
  }
}
