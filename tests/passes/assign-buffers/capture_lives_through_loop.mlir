// `a` is read in every trip, so `b` cannot take its place. The predicate goes on the stack.
func.func @main(%x: memref<1024xf32>, %result: memref<1024xf32>) attributes {loom.signature = (tensor<1024xf32>) -> tensor<1024xf32>} {
  %a = loom.alloc : memref<1024xf32>
  loom.launch @f ins(%x : memref<1024xf32>) outs(%result : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  loom.launch @f ins(%x : memref<1024xf32>) outs(%a : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
  loom.loop rings [] {
    %go = loom.alloc : memref<i1>
    loom.launch @f ins(%a : memref<1024xf32>) outs(%go : memref<i1>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
    loom.yield %go : memref<i1>
  } do {
    %b = loom.alloc : memref<1024xf32>
    loom.launch @f ins(%result : memref<1024xf32>) outs(%b : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
    loom.launch @f ins(%b : memref<1024xf32>) outs(%result : memref<1024xf32>) {tasks = 4, scratch_bytes = 0, summary = "", flops = 0, bytes = 0}
    loom.yield
  }
  return
}
