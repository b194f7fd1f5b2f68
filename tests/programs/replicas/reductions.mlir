// Subtraction shows the order in which a group is folded.

func.func @in_the_order_of_the_group(%x: tensor<i32>) -> (tensor<i32>) {
  %0 = "stablehlo.all_reduce"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.subtract %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {
    replica_groups = dense<[[2, 0, 1]]> : tensor<1x3xi64>
  } : (tensor<i32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1> : tensor<i32>
  %x1 = stablehlo.constant dense<10> : tensor<i32>
  %x2 = stablehlo.constant dense<100> : tensor<i32>
  %0:3 = "interpreter.run_parallel"(%x0, %x1, %x2) {
    programs = [[@in_the_order_of_the_group], [@in_the_order_of_the_group], [@in_the_order_of_the_group]]
  } : (tensor<i32>, tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<89> : tensor<i32>
  check.expect_eq_const %0#1, dense<89> : tensor<i32>
  check.expect_eq_const %0#2, dense<89> : tensor<i32>
  return
}

// -----

func.func @groups_of_two_sizes(%x: tensor<i32>) -> (tensor<i32>) {
  %0 = "stablehlo.all_reduce"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.multiply %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {
    replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>
  } : (tensor<i32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<2> : tensor<i32>
  %x1 = stablehlo.constant dense<3> : tensor<i32>
  %x2 = stablehlo.constant dense<5> : tensor<i32>
  %0:3 = "interpreter.run_parallel"(%x0, %x1, %x2) {
    programs = [[@groups_of_two_sizes], [@groups_of_two_sizes], [@groups_of_two_sizes]]
  } : (tensor<i32>, tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<10> : tensor<i32>
  check.expect_eq_const %0#1, dense<3> : tensor<i32>
  check.expect_eq_const %0#2, dense<10> : tensor<i32>
  return
}

// -----

func.func @each_partition_apart(%x: tensor<i32>) -> (tensor<i32>) {
  %0 = "stablehlo.all_reduce"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>
  } : (tensor<i32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1> : tensor<i32>
  %x1 = stablehlo.constant dense<2> : tensor<i32>
  %x2 = stablehlo.constant dense<10> : tensor<i32>
  %x3 = stablehlo.constant dense<20> : tensor<i32>
  %0:4 = "interpreter.run_parallel"(%x0, %x1, %x2, %x3) {
    programs = [[@each_partition_apart, @each_partition_apart], [@each_partition_apart, @each_partition_apart]]
  } : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<11> : tensor<i32>
  check.expect_eq_const %0#1, dense<22> : tensor<i32>
  check.expect_eq_const %0#2, dense<11> : tensor<i32>
  check.expect_eq_const %0#3, dense<22> : tensor<i32>
  return
}

// -----

func.func @flattened_ids(%x: tensor<i32>) -> (tensor<i32>) {
  %0 = "stablehlo.all_reduce"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.subtract %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {
    replica_groups = dense<[[0, 3], [2, 1]]> : tensor<2x2xi64>,
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
    use_global_device_ids
  } : (tensor<i32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1> : tensor<i32>
  %x1 = stablehlo.constant dense<2> : tensor<i32>
  %x2 = stablehlo.constant dense<10> : tensor<i32>
  %x3 = stablehlo.constant dense<20> : tensor<i32>
  %0:4 = "interpreter.run_parallel"(%x0, %x1, %x2, %x3) {
    programs = [[@flattened_ids, @flattened_ids], [@flattened_ids, @flattened_ids]]
  } : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>)
    -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<-19> : tensor<i32>
  check.expect_eq_const %0#1, dense<8> : tensor<i32>
  check.expect_eq_const %0#2, dense<8> : tensor<i32>
  check.expect_eq_const %0#3, dense<-19> : tensor<i32>
  return
}

// -----

func.func @two_operands_in_a_wider_type(%x: tensor<i32>, %y: tensor<2xi32>) -> (tensor<i64>, tensor<2xi64>) {
  %0:2 = "stablehlo.all_reduce"(%x, %y) ({
  ^bb0(%a: tensor<i64>, %b: tensor<i64>):
    %c = stablehlo.add %a, %b : tensor<i64>
    stablehlo.return %c : tensor<i64>
  }) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>
  } : (tensor<i32>, tensor<2xi32>) -> (tensor<i64>, tensor<2xi64>)
  return %0#0, %0#1 : tensor<i64>, tensor<2xi64>
}

func.func @main() {
  %x0 = stablehlo.constant dense<2147483647> : tensor<i32>
  %y0 = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %x1 = stablehlo.constant dense<1> : tensor<i32>
  %y1 = stablehlo.constant dense<[3, 4]> : tensor<2xi32>
  %0:4 = "interpreter.run_parallel"(%x0, %y0, %x1, %y1) {
    programs = [[@two_operands_in_a_wider_type], [@two_operands_in_a_wider_type]]
  } : (tensor<i32>, tensor<2xi32>, tensor<i32>, tensor<2xi32>)
    -> (tensor<i64>, tensor<2xi64>, tensor<i64>, tensor<2xi64>)
  check.expect_eq_const %0#0, dense<2147483648> : tensor<i64>
  check.expect_eq_const %0#1, dense<[4, 6]> : tensor<2xi64>
  check.expect_eq_const %0#2, dense<2147483648> : tensor<i64>
  check.expect_eq_const %0#3, dense<[4, 6]> : tensor<2xi64>
  return
}

// -----

func.func @scattered(%x: tensor<2x2xi32>) -> (tensor<2x1xi32>) {
  %0 = "stablehlo.reduce_scatter"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.subtract %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {
    replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>,
    scatter_dimension = 1
  } : (tensor<2x2xi32>) -> (tensor<2x1xi32>)
  return %0 : tensor<2x1xi32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %x1 = stablehlo.constant dense<[[10, 20], [30, 40]]> : tensor<2x2xi32>
  %0:2 = "interpreter.run_parallel"(%x0, %x1) {
    programs = [[@scattered], [@scattered]]
  } : (tensor<2x2xi32>, tensor<2x2xi32>)
    -> (tensor<2x1xi32>, tensor<2x1xi32>)
  check.expect_eq_const %0#0, dense<[[18], [36]]> : tensor<2x1xi32>
  check.expect_eq_const %0#1, dense<[[9], [27]]> : tensor<2x1xi32>
  return
}

// -----

func.func @at_a_chosen_root(%x: tensor<i32>, %y: tensor<1xi32>) -> (tensor<i32>) {
  %0 = "stablehlo.collective_reduce"(%x, %y) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.maximum %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
    has_dynamic_root
  } : (tensor<i32>, tensor<1xi32>) -> (tensor<i32>)
  return %0 : tensor<i32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<5> : tensor<i32>
  %y0 = stablehlo.constant dense<[1]> : tensor<1xi32>
  %x1 = stablehlo.constant dense<7> : tensor<i32>
  %y1 = stablehlo.constant dense<[1]> : tensor<1xi32>
  %0:2 = "interpreter.run_parallel"(%x0, %y0, %x1, %y1) {
    programs = [[@at_a_chosen_root], [@at_a_chosen_root]]
  } : (tensor<i32>, tensor<1xi32>, tensor<i32>, tensor<1xi32>)
    -> (tensor<i32>, tensor<i32>)
  check.expect_eq_const %0#0, dense<0> : tensor<i32>
  check.expect_eq_const %0#1, dense<7> : tensor<i32>
  return
}

// -----

// A sum of quantized arrays may have another scale than its terms.
!narrow = tensor<!quant.uniform<i8:f32, 0.5:10>>
!wide = tensor<!quant.uniform<i32:f32, 0.25>>

func.func @sums(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %term = stablehlo.uniform_quantize %x : (tensor<f32>) -> !narrow
  %promoted = "stablehlo.all_reduce"(%term) ({
  ^bb0(%a: !wide, %b: !wide):
    %c = stablehlo.add %a, %b : !wide
    stablehlo.return %c : !wide
  }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (!narrow) -> !wide
  %plain = "stablehlo.cross-replica-sum"(%term) {
    replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>
  } : (!narrow) -> !narrow
  %0 = stablehlo.uniform_dequantize %promoted : (!wide) -> tensor<f32>
  %1 = stablehlo.uniform_dequantize %plain : (!narrow) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}

func.func @main() {
  %x0 = stablehlo.constant dense<1.5> : tensor<f32>
  %x1 = stablehlo.constant dense<2.0> : tensor<f32>
  %0:4 = "interpreter.run_parallel"(%x0, %x1) {programs = [[@sums], [@sums]]}
    : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>)
  check.expect_eq_const %0#0, dense<3.5> : tensor<f32>
  check.expect_eq_const %0#3, dense<3.5> : tensor<f32>
  return
}
