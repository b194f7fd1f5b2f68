// The transpose folds into the product, which takes the bias and the activation as its epilogue.
module attributes {loom.target = "x86-64-v3"} {
  func.func @main(%x: tensor<32x64xf32>, %w: tensor<48x64xf32>, %b: tensor<48xf32>) -> tensor<32x48xf32> {
    %0 = stablehlo.transpose %w, dims = [1, 0] : (tensor<48x64xf32>) -> tensor<64x48xf32>
    %1 = stablehlo.dot_general %x, %0, contracting_dims = [1] x [0]
      : (tensor<32x64xf32>, tensor<64x48xf32>) -> tensor<32x48xf32>
    %2 = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<48xf32>) -> tensor<32x48xf32>
    %3 = stablehlo.add %1, %2 : tensor<32x48xf32>
    %4 = stablehlo.tanh %3 : tensor<32x48xf32>
    return %4 : tensor<32x48xf32>
  }
}
