// passes: --target=gpu-emu --lower-to-device --cse
gpu.module @kernels {
  gpu.func @wait() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    gpu.barrier
    gpu.return
  }
}
