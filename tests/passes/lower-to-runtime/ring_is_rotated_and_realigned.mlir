// Each status is checked, the loop polls, and the last trip may leave a copy to make.
func.func private @f(%buffers: !llvm.ptr, %scratch: !llvm.ptr, %begin: i64, %end: i64) { return }
func.func private @tiny(%buffers: !llvm.ptr, %scratch: !llvm.ptr, %begin: i64, %end: i64) attributes {loom.inline} { return }
func.func @main(%x: memref<1024xf32>, %arena: memref<8192xi8>) {
  %spare = loom.view %arena[4096] : memref<8192xi8> to memref<1024xf32>
  loom.loop(%spare, %x : memref<1024xf32>, memref<1024xf32>) rings [2] {
  ^bb0(%next: memref<1024xf32>, %now: memref<1024xf32>):
    %go = loom.stack : memref<i1>
    loom.launch @tiny ins(%now : memref<1024xf32>) outs(%go : memref<i1>) {tasks = 1, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
    loom.yield %go : memref<i1>
  } do {
  ^bb0(%next: memref<1024xf32>, %now: memref<1024xf32>):
    loom.launch @f ins(%now : memref<1024xf32>) outs(%next : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
    loom.yield
  }
  return
}
