//! Random programs must give the same results however they are compiled and run.
//!
//! On whole numbers all results must equal those at `-O0`. On fractions each has a [`Claim`].
//!
//! `HLOOM_RANDOM_CASES` and `HLOOM_RANDOM_SEED` choose how many programs, and which.
//! `HLOOM_RANDOM_EXPORT` names a folder that gets each with its arguments and results.

mod arithmetic;
mod claims;
mod dice;
mod movement;
mod operands;
mod program;
pub mod schedules;
mod shardings;
mod writer;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::mem::discriminant;
use std::path::PathBuf;
use std::{env, fs};

use hloom::ElementType::*;
use hloom::{
    Buffer, Client, ClientOptions, CompileOptions, Executable, HostArray, Module, bf16, f16,
};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use self::claims::{Claim, first_fault};
pub use self::dice::Dice;
use self::program::{Program, programs};
use self::writer::Input;
use crate::support::{emulators, random_runner};

#[test]
fn programs_agree() {
    let mut runner = random_runner(100);
    let clients =
        [1, 3].map(|threads| Client::new(ClientOptions::default().threads(threads)).unwrap());
    let (count, made) = (Cell::new(0), RefCell::new(HashSet::new()));
    let outcome = runner.run(&programs(), |program| {
        let folder = env::var_os("HLOOM_RANDOM_EXPORT").map(PathBuf::from);
        let folder = folder.map(|folder| folder.join(count.replace(count.get() + 1).to_string()));
        made.borrow_mut().extend(program.claims.iter().map(discriminant));
        check(&program, &clients, &Export(folder))
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    for claim in [Claim::SameBits, Claim::NearSum { terms: 0 }, Claim::Holds] {
        assert!(made.borrow().contains(&discriminant(&claim)), "no program claims {claim:?}");
    }
}

#[test]
fn programs_agree_on_the_emulated_gpu() {
    let (cpu, gpus, turn) = (Client::cpu().unwrap(), emulators(), Cell::new(0));
    let outcome = random_runner(12).run(&programs(), |program| {
        let [whole, rough] = [false, true].map(|with_fractions| inputs(&program, with_fractions));
        let reference = reference(&program, &cpu)?;
        let gpu = &gpus[turn.replace(turn.get() + 1) % gpus.len()];
        let executable = gpu.compile(&Module::new(&program.donating))?;
        compare(&executable.run(&whole)?, &reference.run(&whole)?)?;
        claims::check(&program.claims, &executable.run(&rough)?, &reference.run(&rough)?)
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn programs_agree_under_any_legal_schedule() {
    let (client, turn) = (Client::new(ClientOptions::default().threads(3)).unwrap(), Cell::new(0));
    let outcome = random_runner(25).run(&programs(), |program| {
        let [whole, rough] = [false, true].map(|with_fractions| inputs(&program, with_fractions));
        let (reference, mut dice) =
            (reference(&program, &client)?, Dice::new(turn.replace(turn.get() + 1)));
        let (executable, schedules) =
            schedules::compile(&client, "cpu", (&program.donating, ""), &mut dice);
        let outcome = compare(&executable.run(&whole)?, &reference.run(&whole)?).and_then(|()| {
            claims::check(&program.claims, &executable.run(&rough)?, &reference.run(&rough)?)
        });
        outcome.map_err(|error| TestCaseError::fail(format!("{error}, under\n{schedules}")))
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn programs_agree_under_any_sharding() {
    let client = Client::new(ClientOptions::default().devices(shardings::MOST_DEVICES)).unwrap();
    let partitioned = Cell::new(0);
    let outcome =
        random_runner(80).run(&(programs(), any::<u64>().no_shrink()), |(program, seed)| {
            let (text, whole) =
                (shardings::annotated(&program, &mut Dice::new(seed)), inputs(&program, false));
            Export(env::var_os("HLOOM_RANDOM_EXPORT").map(PathBuf::from))
                .file("sharded.mlir", text.as_bytes());
            let expected = reference(&program, &client)?.run(&whole)?;
            let run = || {
                let executable = client.compile(&Module::new(&text))?;
                partitioned.set(partitioned.get() + usize::from(executable.grid() != (1, 1)));
                compare(&executable.run(&whole)?, &expected)
            };
            run().map_err(|error| TestCaseError::fail(format!("{error}, in\n{text}")))
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(partitioned.get() > 0);
}

fn check(program: &Program, [serial, parallel]: &[Client; 2], export: &Export) -> TestCaseResult {
    let (whole, rough) = (inputs(program, false), inputs(program, true));
    export.file("program.mlir", program.donating.as_bytes());
    export.arrays("arg", &whole);

    let reference = reference(program, serial)?;
    let plain = serial.compile(&Module::new(&program.text))?;
    let results = lend(&plain, &whole)?;
    compare(&results, &reference.run(&whole)?)?;
    let expected = lend(&plain, &rough)?;
    claims::check(&program.claims, &expected, &reference.run(&rough)?)?;

    // With fractions the order of a sum shows, and nothing below may change that order.
    let frugal = CompileOptions::default().frugal(true);
    let donating = parallel.compile_with(&Module::new(&program.donating), &frugal)?;
    for (how, found) in [("donated", donating.run(&rough)?), ("lent", lend(&donating, &rough)?)] {
        let differing =
            found.iter().zip_eq(&expected).position(|(a, b)| a.as_bytes() != b.as_bytes());
        prop_assert_eq!(
            differing,
            None,
            "a result differs on three threads, with arguments {}",
            how
        );
    }
    export.arrays("result", &results);
    Ok(())
}

fn reference(program: &Program, client: &Client) -> hloom::Result<Executable> {
    let unoptimized = CompileOptions::default().optimize(false);
    client.compile_with(&Module::new(&program.reference), &unoptimized)
}

fn compare(results: &[HostArray], reference: &[HostArray]) -> TestCaseResult {
    for (result, (found, expected)) in results.iter().zip(reference).enumerate() {
        let fault = first_fault(found, expected, |a, b, _| a == b);
        prop_assert!(fault.is_none(), "result {result} differs: {}", fault.unwrap());
    }
    Ok(())
}

/// Runs a program on lent arguments, which it must leave as they were.
fn lend(executable: &Executable, inputs: &[HostArray]) -> Result<Vec<HostArray>, TestCaseError> {
    let buffers: Vec<_> = inputs.iter().map(|it| executable.device().upload(it)).try_collect()?;
    let results = executable.execute(buffers.iter().map(Buffer::lend))?;
    for (argument, (buffer, input)) in buffers.iter().zip(inputs).enumerate() {
        prop_assert!(
            buffer.to_host()?.as_bytes() == input.as_bytes(),
            "argument {argument} changed"
        );
    }
    Ok(results.iter().map(Buffer::to_host).try_collect()?)
}

fn inputs(program: &Program, with_fractions: bool) -> Vec<HostArray> {
    let mut dice = Dice::new(program.inputs.len() as u64);
    let array = |Input { shape, range }: &Input| {
        let (part, mut bytes) = (shape.element().real(), Vec::new());
        while bytes.len() < shape.bytes() {
            let whole = dice.between(*range.start(), *range.end());
            let real =
                whole as f64 + if with_fractions { dice.below(1000) as f64 / 1000.0 } else { 0.0 };
            let bits = match part {
                F8E4M3FN => {
                    [0, 0x38, 0x40, 0x44, 0x48][whole.unsigned_abs() as usize]
                        | u64::from(whole < 0) << 7
                }
                BF16 => bf16::from_f64(real).to_bits().into(),
                F16 => f16::from_f64(real).to_bits().into(),
                F32 => (real as f32).to_bits().into(),
                F64 => real.to_bits(),
                _ => whole as u64 & u64::MAX >> (64 - part.bits()),
            };
            bytes.extend(&bits.to_le_bytes()[..part.bytes()]);
        }
        HostArray::from_bytes(shape.clone(), &bytes).unwrap()
    };
    program.inputs.iter().map(array).collect()
}

/// The folder for one program, if there is to be one.
struct Export(Option<PathBuf>);

impl Export {
    fn file(&self, name: &str, contents: &[u8]) {
        if let Some(folder) = &self.0 {
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(folder.join(name), contents))
                .unwrap();
        }
    }

    fn arrays(&self, prefix: &str, arrays: &[HostArray]) {
        for (position, array) in arrays.iter().enumerate() {
            self.file(&format!("{prefix}{position}.bin"), array.as_bytes());
        }
    }
}
