// A process that nothing is sent to gets zeros.

func.func @replicas_within_partitions(%x: tensor<1xi32>) -> (tensor<4xi32>) {
  %0 = "stablehlo.all_gather"(%x) {
    replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>,
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
    all_gather_dim = 0
  } : (tensor<1xi32>) -> (tensor<4xi32>)
  return %0 : tensor<4xi32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<[1]> : tensor<1xi32>
  %x1 = stablehlo.constant dense<[2]> : tensor<1xi32>
  %x2 = stablehlo.constant dense<[3]> : tensor<1xi32>
  %x3 = stablehlo.constant dense<[4]> : tensor<1xi32>
  %0:4 = "interpreter.run_parallel"(%x0, %x1, %x2, %x3) {
    programs = [[@replicas_within_partitions, @replicas_within_partitions], [@replicas_within_partitions, @replicas_within_partitions]]
  } : (tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>)
    -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>)
  check.expect_eq_const %0#0, dense<[3, 1, 4, 2]> : tensor<4xi32>
  check.expect_eq_const %0#1, dense<[3, 1, 4, 2]> : tensor<4xi32>
  check.expect_eq_const %0#2, dense<[3, 1, 4, 2]> : tensor<4xi32>
  check.expect_eq_const %0#3, dense<[3, 1, 4, 2]> : tensor<4xi32>
  return
}

// -----

func.func @along_an_inner_axis(%x: tensor<2x2xi32>) -> (tensor<2x4xi32>) {
  %0 = "stablehlo.all_gather"(%x) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
    all_gather_dim = 1
  } : (tensor<2x2xi32>) -> (tensor<2x4xi32>)
  return %0 : tensor<2x4xi32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %x1 = stablehlo.constant dense<[[5, 6], [7, 8]]> : tensor<2x2xi32>
  %0:2 = "interpreter.run_parallel"(%x0, %x1) {
    programs = [[@along_an_inner_axis], [@along_an_inner_axis]]
  } : (tensor<2x2xi32>, tensor<2x2xi32>)
    -> (tensor<2x4xi32>, tensor<2x4xi32>)
  check.expect_eq_const %0#0, dense<[[1, 2, 5, 6], [3, 4, 7, 8]]> : tensor<2x4xi32>
  check.expect_eq_const %0#1, dense<[[1, 2, 5, 6], [3, 4, 7, 8]]> : tensor<2x4xi32>
  return
}

// -----

func.func @across_partitions(%x: tensor<2x2xi32>) -> (tensor<4x1xi32>) {
  %0 = "stablehlo.all_to_all"(%x) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
    split_dimension = 1, concat_dimension = 0, split_count = 2
  } : (tensor<2x2xi32>) -> (tensor<4x1xi32>)
  return %0 : tensor<4x1xi32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %x1 = stablehlo.constant dense<[[5, 6], [7, 8]]> : tensor<2x2xi32>
  %0:2 = "interpreter.run_parallel"(%x0, %x1) {
    programs = [[@across_partitions, @across_partitions]]
  } : (tensor<2x2xi32>, tensor<2x2xi32>)
    -> (tensor<4x1xi32>, tensor<4x1xi32>)
  check.expect_eq_const %0#0, dense<[[1], [3], [5], [7]]> : tensor<4x1xi32>
  check.expect_eq_const %0#1, dense<[[2], [4], [6], [8]]> : tensor<4x1xi32>
  return
}

// -----

func.func @from_the_first_member(%x: tensor<i32>) -> (tensor<i32>) {
  %0 = "stablehlo.collective_broadcast"(%x) {
    replica_groups = dense<[[2, 0]]> : tensor<1x2xi64>
  } : (tensor<i32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1> : tensor<i32>
  %x1 = stablehlo.constant dense<2> : tensor<i32>
  %x2 = stablehlo.constant dense<3> : tensor<i32>
  %0:3 = "interpreter.run_parallel"(%x0, %x1, %x2) {
    programs = [[@from_the_first_member], [@from_the_first_member], [@from_the_first_member]]
  } : (tensor<i32>, tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<3> : tensor<i32>
  check.expect_eq_const %0#1, dense<0> : tensor<i32>
  check.expect_eq_const %0#2, dense<3> : tensor<i32>
  return
}

// -----

func.func @from_chosen_roots(%x: tensor<i32>, %y: tensor<i32>, %z: tensor<2xi32>) -> (tensor<i32>, tensor<i32>) {
  %0:2 = "stablehlo.collective_broadcast"(%x, %y, %z) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
    has_dynamic_root
  } : (tensor<i32>, tensor<i32>, tensor<2xi32>) -> (tensor<i32>, tensor<i32>)
  return %0#0, %0#1 : tensor<i32>, tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1> : tensor<i32>
  %y0 = stablehlo.constant dense<2> : tensor<i32>
  %z0 = stablehlo.constant dense<[1, 0]> : tensor<2xi32>
  %x1 = stablehlo.constant dense<3> : tensor<i32>
  %y1 = stablehlo.constant dense<4> : tensor<i32>
  %z1 = stablehlo.constant dense<[1, 0]> : tensor<2xi32>
  %0:4 = "interpreter.run_parallel"(%x0, %y0, %z0, %x1, %y1, %z1) {
    programs = [[@from_chosen_roots], [@from_chosen_roots]]
  } : (tensor<i32>, tensor<i32>, tensor<2xi32>, tensor<i32>, tensor<i32>, tensor<2xi32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<3> : tensor<i32>
  check.expect_eq_const %0#1, dense<2> : tensor<i32>
  check.expect_eq_const %0#2, dense<3> : tensor<i32>
  check.expect_eq_const %0#3, dense<2> : tensor<i32>
  return
}

// -----

func.func @along_pairs(%x: tensor<i32>) -> (tensor<i32>) {
  %0 = "stablehlo.collective_permute"(%x) {
    source_target_pairs = dense<[[0, 1], [2, 2]]> : tensor<2x2xi64>
  } : (tensor<i32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1> : tensor<i32>
  %x1 = stablehlo.constant dense<2> : tensor<i32>
  %x2 = stablehlo.constant dense<3> : tensor<i32>
  %0:3 = "interpreter.run_parallel"(%x0, %x1, %x2) {
    programs = [[@along_pairs], [@along_pairs], [@along_pairs]]
  } : (tensor<i32>, tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<0> : tensor<i32>
  check.expect_eq_const %0#1, dense<1> : tensor<i32>
  check.expect_eq_const %0#2, dense<3> : tensor<i32>
  return
}

// -----

func.func @ids() -> (tensor<ui32>, tensor<ui32>) {
  %replica = stablehlo.replica_id : tensor<ui32>
  %partition = stablehlo.partition_id : tensor<ui32>
  return %replica, %partition : tensor<ui32>, tensor<ui32>
}

func.func @main() {
  %0:8 = "interpreter.run_parallel"() {
    programs = [[@ids, @ids], [@ids, @ids]]
  } : ()
    -> (tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>)
  check.expect_eq_const %0#0, dense<0> : tensor<ui32>
  check.expect_eq_const %0#1, dense<0> : tensor<ui32>
  check.expect_eq_const %0#2, dense<0> : tensor<ui32>
  check.expect_eq_const %0#3, dense<1> : tensor<ui32>
  check.expect_eq_const %0#4, dense<1> : tensor<ui32>
  check.expect_eq_const %0#5, dense<0> : tensor<ui32>
  check.expect_eq_const %0#6, dense<1> : tensor<ui32>
  check.expect_eq_const %0#7, dense<1> : tensor<ui32>
  return
}

// -----

func.func @asynchronous(%x: tensor<1xi32>) -> (tensor<2xi32>) {
  %future = "stablehlo.async_start"(%x) ({
  ^bb0(%part: tensor<1xi32>):
    %all = "stablehlo.all_gather"(%part) {
      all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>
    } : (tensor<1xi32>) -> tensor<2xi32>
    stablehlo.return %all : tensor<2xi32>
  }) : (tensor<1xi32>) -> !stablehlo.future<tensor<2xi32>>
  %0 = "stablehlo.async_done"(%future) : (!stablehlo.future<tensor<2xi32>>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<[1]> : tensor<1xi32>
  %x1 = stablehlo.constant dense<[2]> : tensor<1xi32>
  %0:2 = "interpreter.run_parallel"(%x0, %x1) {
    programs = [[@asynchronous], [@asynchronous]]
  } : (tensor<1xi32>, tensor<1xi32>)
    -> (tensor<2xi32>, tensor<2xi32>)
  check.expect_eq_const %0#0, dense<[1, 2]> : tensor<2xi32>
  check.expect_eq_const %0#1, dense<[1, 2]> : tensor<2xi32>
  return
}

// -----

func.func @send_and_receive(%x: tensor<i32>) -> (tensor<i32>) {
  %start = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.send"(%x, %start) {
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
    source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>
  } : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
  %0:2 = "stablehlo.recv"(%sent) {
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
    source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>
  } : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
  return %0#0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<5> : tensor<i32>
  %x1 = stablehlo.constant dense<6> : tensor<i32>
  %0:2 = "interpreter.run_parallel"(%x0, %x1) {
    programs = [[@send_and_receive], [@send_and_receive]]
  } : (tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<0> : tensor<i32>
  check.expect_eq_const %0#1, dense<5> : tensor<i32>
  return
}
