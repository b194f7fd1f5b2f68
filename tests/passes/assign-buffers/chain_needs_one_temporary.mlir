// `a` and `c` lie in the result, which is not written yet.
func.func @main(%x: memref<1024xf32>, %result: memref<1024xf32>) attributes {loom.signature = (tensor<1024xf32>) -> tensor<1024xf32>} {
  %a = loom.alloc : memref<1024xf32>
  %b = loom.alloc : memref<1024xf32>
  %c = loom.alloc : memref<1024xf32>
  %d = loom.alloc : memref<1024xf32>
  loom.launch @f ins(%x : memref<1024xf32>) outs(%a : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  loom.launch @f ins(%a : memref<1024xf32>) outs(%b : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  loom.launch @f ins(%b : memref<1024xf32>) outs(%c : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  loom.launch @f ins(%c : memref<1024xf32>) outs(%d : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  loom.launch @f ins(%d : memref<1024xf32>) outs(%result : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  return
}
