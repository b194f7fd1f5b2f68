//! Every form of sort and top-k gives, bit for bit, what the standard library's stable sort does.

use hloom::ElementType::{self, *};
use hloom::{Client, ClientOptions, Executable, HostArray, Module, Shape};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

use crate::random::{Dice, schedules};
use crate::support::{emulators, random_runner};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Ascending,
    DescendingWithPositions,
    TopK(usize),
}

#[derive(Clone, Debug)]
struct Case {
    ty: ElementType,
    rows: usize,
    length: usize,
    form: Form,
    /// The bits in which elements differ. With few, there are many ties and zeros of both signs.
    mask: u64,
    seed: u64,
}

fn cases() -> impl Strategy<Value = Case> {
    let types = select(&[I8, U16, I32, U32, I64, U64, BF16, F32, F64][..]);
    let lengths = prop_oneof![1..20usize, 20..300usize, 300..3000usize, 3000..40_000usize];
    let counts = prop_oneof![1..10usize, 10..1000usize];
    let forms = prop_oneof![
        Just(Form::Ascending),
        Just(Form::DescendingWithPositions),
        counts.prop_map(Form::TopK)
    ];
    let masks = select(&[u64::MAX, 0xe << 60, 0xfff8 << 48][..]);
    (types, 1..70usize, lengths, forms, masks, any::<u64>()).prop_map(
        |(ty, rows, length, form, mask, seed)| {
            let form = if let Form::TopK(k) = form { Form::TopK(k.min(length)) } else { form };
            Case { ty, rows: rows.min(40_000 / length), length, form, mask, seed }
        },
    )
}

impl Case {
    fn elements(&self) -> Vec<u64> {
        let mut state = self.seed;
        let next = |_| {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            (state & self.mask) >> (64 - self.ty.bits())
        };
        (0..self.rows * self.length).map(next).collect()
    }

    /// A number that is ordered as the element with these bits is.
    fn key(&self, bits: u64) -> i128 {
        let sign = 1 << (self.ty.bits() - 1);
        let (magnitude, is_negative) = (i128::from(bits & !sign), bits & sign != 0);
        let infinity = match self.ty {
            BF16 => 0x7f80,
            F32 => f32::INFINITY.to_bits().into(),
            F64 => f64::INFINITY.to_bits().into(),
            I8 | I32 | I64 if is_negative => return magnitude - i128::from(sign),
            _ => return bits.into(),
        };
        let is_total = matches!(self.form, Form::TopK(_));
        match (is_total, is_negative) {
            (false, _) if magnitude > infinity => i128::MAX,
            (_, false) => magnitude,
            (_, true) => -magnitude - i128::from(is_total),
        }
    }

    /// The order of a row, as far as the case asks for it.
    fn order(&self, row: &[u64]) -> Vec<usize> {
        let sign = if self.form == Form::Ascending { 1 } else { -1 };
        let count = if let Form::TopK(k) = self.form { k } else { self.length };
        (0..self.length).sorted_by_key(|&at| sign * self.key(row[at])).take(count).collect()
    }

    /// Defines `%first` as JAX does, for which all zeros are equal, and all NaNs equal and greatest.
    fn comparison(&self, direction: &str) -> String {
        let ty = format!("tensor<{}>", self.ty);
        let compare =
            |operands| format!("stablehlo.compare {operands} : ({ty}, {ty}) -> tensor<i1>");
        let nan = match self.ty {
            BF16 => "0x7FC0",
            F32 => "0x7FC00000",
            F64 => "0x7FF8000000000000",
            _ => return format!("%first = {}", compare(format!("{direction}, %a, %b"))),
        };
        let [a, b] = ["%a", "%b"].map(|x| {
            format!(
                "{x}_zero = {}
                 {x}_nan = {}
                 {x}_number = stablehlo.select {x}_zero, %zero, {x} : tensor<i1>, {ty}
                 {x}_key = stablehlo.select {x}_nan, %nan, {x}_number : tensor<i1>, {ty}",
                compare(format!("EQ, {x}, %zero")),
                compare(format!("NE, {x}, {x}")),
            )
        });
        format!(
            "%zero = stablehlo.constant dense<0.0> : {ty}
             %nan = stablehlo.constant dense<{nan}> : {ty}
             {a}
             {b}
             %first = {}",
            compare(format!("{direction}, %a_key, %b_key, TOTALORDER")),
        )
    }

    fn program(&self) -> String {
        let Self { ty, rows, length, .. } = *self;
        let array = |length, ty| format!("tensor<{rows}x{length}x{ty}>");
        let (input, positions) = (array(length, ty), array(length, I32));
        let sort = |operands, extra, direction, types: &str| {
            format!(
                r#""stablehlo.sort"({operands}) <{{dimension = 1 : i64, is_stable = true}}> ({{
                   ^bb0(%a: tensor<{ty}>, %b: tensor<{ty}>{extra}):
                     {}
                     stablehlo.return %first : tensor<i1>
                   }}) : ({types}) -> ({types})"#,
                self.comparison(direction)
            )
        };
        let (results, types, op) = match self.form {
            Form::Ascending => ("%values", input.clone(), sort("%x", "", "LT", &input)),
            Form::DescendingWithPositions => {
                let types = format!("{input}, {positions}");
                let op = sort("%x, %iota", ", %c: tensor<i32>, %d: tensor<i32>", "GT", &types);
                ("%values, %order", types, op)
            }
            Form::TopK(k) => {
                let types = format!("{}, {}", array(k, ty), array(k, I32));
                let op = format!("chlo.top_k(%x, k = {k}) : {input} -> ({types})");
                ("%values, %order", types, op)
            }
        };
        format!(
            "func.func @main(%x: {input}) -> ({types}) {{
               %iota = stablehlo.iota dim = 1 : {positions}
               {results} = {op}
               return {results} : {types}
             }}"
        )
    }
}

fn bytes(ty: ElementType, elements: impl IntoIterator<Item = u64>) -> Vec<u8> {
    elements.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes())).collect()
}

#[test]
fn results_are_those_of_a_stable_sort() {
    let client = Client::cpu().unwrap();
    assert_sorts(100, |case| client.compile(&Module::new(case.program())));
}

#[test]
fn results_under_any_legal_schedule_are_those_of_a_stable_sort() {
    let client = Client::new(ClientOptions::default().threads(3)).unwrap();
    assert_sorts(40, |case| {
        Ok(schedules::compile(&client, "cpu", (&case.program(), ""), &mut Dice::new(case.seed)).0)
    });
}

#[test]
fn results_on_the_emulated_gpu_are_those_of_a_stable_sort() {
    emulators()
        .iter()
        .for_each(|client| assert_sorts(4, |case| client.compile(&Module::new(case.program()))));
}

#[test]
fn results_by_radix_are_those_of_a_stable_sort() {
    // For a short row it is the second candidate.
    let second =
        |case: &Case| format!("module attributes {{loom.candidate = 1}} {{ {} }}", case.program());
    for client in emulators() {
        assert_sorts(5, |case| {
            let executable = client.compile(&Module::new(second(case)))?;
            assert!(
                case.length < 1000 || executable.artifact().unwrap().to_string().contains("Radix")
            );
            Ok(executable)
        });
    }
    let long = Case { ty: F32, rows: 1, length: 1 << 20, form: Form::Ascending, mask: 0, seed: 0 };
    let artifact =
        Module::new(long.program()).compile_for("cuda:sm_90", &Default::default()).unwrap();
    assert!(artifact.to_string().contains("Radix"));
}

fn assert_sorts(count: u64, compile: impl Fn(&Case) -> hloom::Result<Executable>) {
    let outcome = random_runner(count).run(&cases(), |case| {
        let elements = case.elements();
        let shape = Shape::new(case.ty, [case.rows as i64, case.length as i64]);
        let input = HostArray::from_bytes(shape, &bytes(case.ty, elements.iter().copied()))?;
        let results = compile(&case)?.run(&[input])?;

        let sorted = elements.chunks(case.length).flat_map(|row| {
            case.order(row).into_iter().map(|position| (row[position], position as u64))
        });
        let (values, positions): (Vec<_>, Vec<_>) = sorted.unzip();
        prop_assert!(results[0].as_bytes() == bytes(case.ty, values), "the values differ");
        if case.form != Form::Ascending {
            prop_assert!(results[1].as_bytes() == bytes(I32, positions), "the positions differ");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
