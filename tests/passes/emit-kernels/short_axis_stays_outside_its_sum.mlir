// passes: --hloom-bufferize --emit-kernels
// The two rows could share the loads of %x, but %total would then be summed for each column.
module attributes {loom.target = "x86-64-v2"} {
  func.func @main(%x: tensor<256x64xi32>, %c: tensor<2x64xi32>, %w: tensor<2x256xi32>) -> tensor<2x256xi32> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %points = stablehlo.broadcast_in_dim %x, dims = [1, 2] : (tensor<256x64xi32>) -> tensor<2x256x64xi32>
    %centres = stablehlo.broadcast_in_dim %c, dims = [0, 2] : (tensor<2x64xi32>) -> tensor<2x256x64xi32>
    %offsets = stablehlo.subtract %points, %centres : tensor<2x256x64xi32>
    %sums = stablehlo.reduce(%offsets init: %zero) applies stablehlo.add across dimensions = [2] : (tensor<2x256x64xi32>, tensor<i32>) -> tensor<2x256xi32>
    %total = stablehlo.reduce(%w init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<2x256xi32>, tensor<i32>) -> tensor<2xi32>
    %wide = stablehlo.broadcast_in_dim %total, dims = [0] : (tensor<2xi32>) -> tensor<2x256xi32>
    %0 = stablehlo.subtract %sums, %wide : tensor<2x256xi32>
    return %0 : tensor<2x256xi32>
  }
}
