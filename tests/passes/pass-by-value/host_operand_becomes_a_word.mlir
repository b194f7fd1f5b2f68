// passes: --target=rocm:gfx942 --pass-by-value
gpu.module @kernels {
  gpu.func @move(%from: !llvm.ptr, %to: !llvm.ptr) kernel {
    %value = llvm.load %from : !llvm.ptr -> i32
    llvm.store %value, %to : i32, !llvm.ptr
    gpu.return
  }
}
func.func @main(%out: memref<i32>) {
  %counter = loom.stack : memref<i32>
  loom.launch @move ins(%counter : memref<i32>) outs(%out : memref<i32>) {grid = array<i64: 1, 1, 1>, block = array<i64: 1, 1, 1>, tasks = 1, scratch_bytes = 0, summary = "", flops = 0, bytes = 8}
  return
}
