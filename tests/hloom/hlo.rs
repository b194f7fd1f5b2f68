//! HLO text gives known answers, or an error at the place of its fault.

use hloom::{Client, ErrorKind, Executable, Module, Result};

const HELPERS: &str = "
    sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT c = s32[] add(a, b) }
    negated { a = s32[2,3] parameter(0)  ROOT b = s32[2,3] negate(a) }
    same { ROOT a = s32[2,3] parameter(0) }
    below_ten {
      pair = (s32[], s32[]) parameter(0)
      first = s32[] get-tuple-element(pair), index=0
      ten = s32[] constant(10)
      ROOT more = pred[] compare(first, ten), direction=LT
    }
    fibonacci {
      pair = (s32[], s32[]) parameter(0)
      a = s32[] get-tuple-element(pair), index=0
      b = s32[] get-tuple-element(pair), index=1
      c = s32[] call(a, b), to_apply=sum
      ROOT next = (s32[], s32[]) tuple(b, c)
    }";

/// Compiles an entry that has a few constants, and then `instructions` on line 100.
fn compile(instructions: &str) -> Result<Executable> {
    let start = format!(
        "HloModule test {HELPERS} ENTRY main {{
           x = s32[2,3]{{1,0}} constant({{ {{1, 2, 3}}, {{4, 5, 6}} }})
           zero = s32[] constant(0)  one = s32[] constant(1)  no = pred[] constant(false)"
    );
    let padding = "\n".repeat(100 - start.lines().count());
    Client::cpu()?
        .compile(&Module::new(format!("{start}{padding}{instructions} }}")).with_name("in"))
}

#[track_caller]
fn assert_gives(instructions: &str, expected: &[i32]) {
    let results = compile(instructions).unwrap().run(&[]).unwrap();
    let leaves = results.iter().flat_map(|leaf| leaf.as_slice::<i32>().unwrap());
    assert_eq!(leaves.copied().collect::<Vec<_>>(), expected);
}

#[test]
fn only_a_bitcast_sees_layouts() {
    assert_gives("y = s32[2,3]{0,1} copy(x)  z = s32[6]{0} reshape(y)", &[1, 2, 3, 4, 5, 6]);
    assert_gives("y = s32[2,3]{0,1} copy(x)  z = s32[6]{0} bitcast(y)", &[1, 4, 2, 5, 3, 6]);
    assert_gives("y = s32[3,2]{0,1} bitcast(x)", &[1, 4, 2, 5, 3, 6]);
    assert_gives("y = s32[3,1,2]{0,2,1} bitcast(x)", &[1, 4, 2, 5, 3, 6]);
    assert_gives("y = u8[4] constant({1, 1, 0, 0})  z = s32[] bitcast(y)", &[257]);
    assert_gives("y = s16[12] bitcast(x)  z = s32[6] bitcast(y)", &[1, 2, 3, 4, 5, 6]);
}

#[test]
fn literals_keep_their_bits() {
    let floats = "y = f32[4] constant({-0, -inf, -nan, 1e-45})  z = s32[4] bitcast-convert(y)";
    assert_gives(floats, &[i32::MIN, -0x80_0000, -0x40_0000, 1]);
    assert_gives("y = pred[3] constant({1, 0, true})  z = s32[3] convert(y)", &[1, 0, 1]);
    assert_gives("y = c64[] constant((2, -3))  i = f32[] imag(y)  z = s32[] convert(i)", &[-3]);
    assert_gives("y = s32[2,0] constant({ {}, {} })", &[]);
}

#[test]
fn a_total_order_has_two_spellings() {
    for (order, expected) in [("type=TOTALORDER", 1), ("order=TOTAL", 1), ("order=PARTIAL", 0)] {
        let instructions = format!(
            "a = f32[] constant(-0)  b = f32[] constant(0)
             y = pred[] compare(a, b), direction=LT, {order}  z = s32[] convert(y)"
        );
        assert_gives(&instructions, &[expected]);
    }
    assert_gives(
        "y = pred[] compare(zero, one), direction=LT, order=TOTAL  z = s32[] convert(y)",
        &[1],
    );
}

#[test]
fn indexing_and_windows() {
    assert_gives("y = s32[1,2] slice(x), slice={[1:2], [0:3:2]}", &[4, 6]);
    assert_gives("y = s32[1,6] pad(x, zero), padding=-1_0x0_1_1", &[4, 0, 5, 0, 6, 0]);
    assert_gives("y = s32[2] reduce(x, zero), dimensions={1}, to_apply=sum", &[6, 15]);
    assert_gives(
        "y = s32[1,2] reduce-window(x, zero), window={size=2x2 stride=1x2 pad=0_0x1_0}, to_apply=sum",
        &[5, 16],
    );
    assert_gives(
        "y = s32[2] gather(x, one), offset_dims={0}, collapsed_slice_dims={1}, start_index_map={1},
           index_vector_dim=0, slice_sizes={2,1}",
        &[2, 5],
    );
    assert_gives(
        "u = s32[3] iota(), iota_dimension=0
         y = s32[2,3] scatter(x, one, u), update_window_dims={0}, inserted_window_dims={0},
           scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=sum",
        &[1, 2, 3, 4, 6, 8],
    );
    assert_gives(
        "y = s32[2,2] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}",
        &[14, 32, 32, 77],
    );
}

#[test]
fn a_dot_follows_its_algorithm() {
    // bf16 has 8 bits of precision, and tf32 has 11.
    for (algorithm, expected) in [
        ("unset", 4101),
        ("dot_bf16_bf16_f32", 4096),
        ("dot_tf32_tf32_f32", 4100),
        ("dot_bf16_bf16_f32_x6", 4101),
        ("dot_bf16_bf16_fp8x4", 4101),
    ] {
        let instructions = format!(
            "a = f32[1] constant({{4101}})  b = f32[1] constant({{1}})
             y = f32[] dot(a, b), lhs_contracting_dims={{0}}, rhs_contracting_dims={{0}},
               algorithm={algorithm}
             z = s32[] convert(y)"
        );
        assert_gives(&instructions, &[expected]);
    }
    assert_gives(
        "a = f32[3] constant({16777216, 1, -16777216})  b = f32[3] constant({1, 1, 1})
         y = f32[] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0},
           algorithm=dot_f64_f64_f64
         z = s32[] convert(y)",
        &[1],
    );
}

#[test]
fn a_dot_restores_compressed_factors() {
    assert_gives(
        "a = s32[2] constant({7, 9})  places = s32[2] constant({1, 0})  scale = s32[1] constant({2})
         b = s32[4] constant({1, 10, 100, 1000})
         y = s32[] dot-general(a, b, scale, places), lhs_contracting_dims={0},
           rhs_contracting_dims={0}, block_scaling_config={lhs={scale_idx=2 block_sizes=2}},
           sparsity_config={lhs={sparsity=1x2 dimension=0 stride=1 idx=3}}",
        &[1940],
    );
}

#[test]
fn sharding_on_one_device_changes_nothing() {
    let call = |target| format!("y = s32[] custom-call(one), custom_call_target=\"{target}\"");
    assert_gives(&format!("{}, sharding={{replicated}}", call("Sharding")), &[1]);
    assert_gives(&call("xla.sdy.FuncResultSharding"), &[1]);
    for target in ["SPMDFullToShardShape", "SPMDShardToFullShape", "xla.sdy.LocalToGlobalShape"] {
        assert_gives(&call(target), &[1]);
    }
}

#[test]
fn control_flow_carries_tuples() {
    assert_gives(
        "pair = (s32[], s32[]) tuple(zero, one)
         y = (s32[], s32[]) while(pair), condition=below_ten, body=fibonacci",
        &[13, 21],
    );
    assert_gives(
        "y = s32[2,3] conditional(no, x, x), true_computation=same, false_computation=negated",
        &[-1, -2, -3, -4, -5, -6],
    );
    assert_gives(
        "y = s32[2,3] conditional(one, x, x), branch_computations={negated, same}",
        &[1, 2, 3, 4, 5, 6],
    );
    assert_gives("ROOT y = s32[] map(one, one), to_apply=sum  z = s32[] negate(y)", &[2]);
}

#[test]
fn faults_are_refused_at_their_place() {
    use ErrorKind::{InvalidArgument as Invalid, Unimplemented};
    for (instructions, kind, message) in [
        ("y = s32[] negate(z)", Invalid, "18: `z` is not defined before this use"),
        ("x = s32[] negate(one)", Invalid, "1: `x` is defined twice"),
        ("y = i32[] negate(one)", Invalid, "5: expected a shape"),
        ("y = s32[2]{1} negate(one)", Invalid, "11: expected a layout"),
        ("y = s8[9223372036854775808] parameter(0)", Invalid, "5: the shape is too large"),
        ("y = s32[] parameter(1)", Invalid, "21: expected parameter 0"),
        ("y = s32[] tuple(one, one)", Invalid, "1: `tuple` gives"),
        ("y = s32[] call(one), to_apply=sum", Invalid, "1: `sum` takes"),
        ("y = s32[] call(), to_apply=main", Invalid, "28: no computation `main`"),
        ("y = s32[2] iota()", Invalid, "1: the attribute `iota_dimension` is missing"),
        ("y = s32[5] bitcast(x)", Invalid, "1: `bitcast` from i32[2,3] to i32[5] changes the size"),
        ("y = s8[] constant(128)", Invalid, "19: expected an integer in the range of i8"),
        ("y = s8[2] constant({1})", Invalid, "20: expected 2 elements, but found 1"),
        ("y = s8[99] constant({...})", Invalid, "21: the dump leaves out"),
        ("y = s32[] teleport(one)", Unimplemented, "1: the instruction `teleport`"),
        ("y = s32[] negate(one), twice=true", Unimplemented, "30: the attribute `twice`"),
        ("y = s32[] dot(one, one), algorithm=guess", Unimplemented, "36: the dot algorithm"),
        ("y = s32[6]{0:T(4)} bitcast(x)", Unimplemented, "1: `bitcast` of a tiled"),
        (&format!("y = {}", "(".repeat(100_000)), Invalid, "206: tuples are nested more than"),
    ] {
        let error = compile(instructions).err().unwrap();
        assert!(error.to_string().starts_with(&format!("in:100:{message}")), "{error}");
        assert_eq!(error.kind(), kind, "{error}");
    }
}
