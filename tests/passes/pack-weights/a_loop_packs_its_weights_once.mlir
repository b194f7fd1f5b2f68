// passes: --target=cpu:x86-64-v2 --fuse --pack-weights
// The machine's first cache is so small that these weights count as large.
module attributes {loom.machine = "(cores:(2,2),gigahertz:1.0,vector_bytes:16,registers:16,issue_width:2.0,latency_cycles:4.0,window_instructions:200.0,multiplies_per_cycle:8.0,levels:((bytes:64,bytes_per_cycle:16.0,latency_cycles:0.0),(bytes:512,bytes_per_cycle:16.0,latency_cycles:9.0),(bytes:4096,bytes_per_cycle:8.0,latency_cycles:30.0),(bytes:1000000,bytes_per_cycle:4.0,latency_cycles:99.0)),overlapped_misses:4.0,prefetched_streams:1,launch_nanos:2.0,barrier_nanos:4000.0,readback_nanos:0.0,units:())"} {
  func.func @main(%start: tensor<64x24xf32>, %w: tensor<24x24xf32>, %go: tensor<i1>) -> tensor<64x24xf32> {
    %y = stablehlo.while(%h = %start) : tensor<64x24xf32> cond {
      stablehlo.return %go : tensor<i1>
    } do {
      %next = stablehlo.dot_general %h, %w, contracting_dims = [1] x [1] : (tensor<64x24xf32>, tensor<24x24xf32>) -> tensor<64x24xf32>
      stablehlo.return %next : tensor<64x24xf32>
    }
    return %y : tensor<64x24xf32>
  }
}
