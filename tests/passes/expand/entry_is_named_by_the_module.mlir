module attributes {loom.entry = "other"} {
  func.func @main() {
    return
  }
  func.func @other(%x: tensor<f32>) -> tensor<f32> {
    return %x : tensor<f32>
  }
}
