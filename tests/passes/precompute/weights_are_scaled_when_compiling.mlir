// The machine's first cache is so small that these weights count as large.
module attributes {loom.machine = "(cores:(2,2),gigahertz:1.0,vector_bytes:16,registers:16,issue_width:2.0,latency_cycles:4.0,window_instructions:200.0,multiplies_per_cycle:8.0,levels:((bytes:64,bytes_per_cycle:16.0,latency_cycles:0.0),(bytes:512,bytes_per_cycle:16.0,latency_cycles:9.0),(bytes:4096,bytes_per_cycle:8.0,latency_cycles:30.0),(bytes:1000000,bytes_per_cycle:4.0,latency_cycles:99.0)),overlapped_misses:4.0,prefetched_streams:1,launch_nanos:2.0,barrier_nanos:4000.0,readback_nanos:0.0,units:())"} {
  func.func @main(%x: tensor<12x8xf32>) -> tensor<12x8xf32> {
    %w = stablehlo.constant dense<[[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0], [3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [6.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0], [4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0], [2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 2.0, 3.0, 4.0]]> : tensor<8x12xf32>
    %half = stablehlo.constant dense<0.5> : tensor<8x12xf32>
    %scaled = stablehlo.multiply %w, %half : tensor<8x12xf32>
    %turned = stablehlo.transpose %scaled, dims = [1, 0] : (tensor<8x12xf32>) -> tensor<12x8xf32>
    %y = stablehlo.add %x, %turned : tensor<12x8xf32>
    return %y : tensor<12x8xf32>
  }
}
