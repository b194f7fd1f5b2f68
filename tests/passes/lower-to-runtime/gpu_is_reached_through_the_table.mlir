// passes: --target=gpu-emu --lower-to-runtime --cse
func.func @main(%index: memref<i32>, %out: memref<i32>, %arena: memref<0xi8>) {
  %counter = loom.data {value = dense<7> : tensor<i32>, on_host} : memref<i32>
  loom.switch %index : memref<i32> {
    loom.copy %counter to %out : memref<i32>, memref<i32>
    loom.yield
  }, {
    loom.launch @kernel ins(%counter : memref<i32>) outs(%out : memref<i32>) {grid = array<i64: 1, 1, 1>, block = array<i64: 1, 1, 1>, scalars = array<i64: 5>, tasks = 1, scratch_bytes = 4, summary = "", flops = 0, bytes = 8}
    loom.yield
  }
  return
}
