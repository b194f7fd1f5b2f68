//! Gives the fusions of a program random legal schedules.
//!
//! The program is fused for a toy machine, on which even small kernels are blocked, split and shared
//! among threads. Each fusion starts from one of its candidates, whose numbers are then changed at
//! random for as long as the compiler does not refuse them.

use hloom::{Client, CompileOptions, Executable, Module};
use itertools::Itertools;

use super::Dice;
use crate::support::{hloom_opt, text};

const OPENING: &str = "schedule = \"";

/// How many changes are tried in one program.
const CHANGES: usize = 10;

fn toy_machine(dice: &mut Dice, is_gpu: bool) -> String {
    let level = |bytes: i64| format!("(bytes:{bytes},bytes_per_cycle:16.0,latency_cycles:20.0)");
    let l1 = dice.pick(&[256, 1024, 8192]);
    let cores = dice.pick(&[4, 8, 64]);
    // What the processor lacks of these units runs in their portable forms.
    let units = ["i16", "like_bytes", "mixed_bytes", "bf16", "blocks", "tiles"];
    let units = units.map(|unit| format!("{unit}:{}", !is_gpu && dice.one_in(3))).join(",");
    format!(
        "(cores:({},{cores}),gigahertz:1.0,vector_bytes:{},registers:32,issue_width:2.0,\
         latency_cycles:4.0,window_instructions:200.0,multiplies_per_cycle:16.0,levels:({}),\
         overlapped_misses:4.0,prefetched_streams:1,launch_nanos:{launch}.0,barrier_nanos:{}.0,\
         readback_nanos:100.0,units:({units}),mode_switch_cycles:1.0)",
        if is_gpu { cores } else { 2 },
        if is_gpu { 128 } else { dice.pick(&[16, 32, 64]) },
        [l1, 8 * l1, 1024 * l1, 1 << 60].map(level).join(","),
        dice.pick(&[2, 20, 200]),
        launch = if is_gpu { dice.pick(&[20, 2000]) } else { 2 },
    )
}

/// `source`, which is one function, compiled for `client` with random schedules. Also gives them.
/// The module gets these `attributes` too, each after a comma.
pub fn compile(
    client: &Client,
    target: &str,
    (source, attributes): (&str, &str),
    dice: &mut Dice,
) -> (Executable, String) {
    let settings = format!(
        "loom.machine = \"{}\", loom.candidate = {}{attributes}",
        toy_machine(dice, target != "cpu"),
        dice.pick(&[0, 0, 0, 1, 1, 2, 3, 4, 6, 9]),
    );
    let module =
        |stated: &str| format!("module attributes {{{settings}{stated}}} {{\n{source}\n}}");
    let with = |schedules: &[String]| module(&format!(", loom.schedules = {schedules:?}"));

    let flags = [&format!("--target={target}")[..], "--hloom-optimize"];
    let output = hloom_opt(flags, module("").as_bytes());
    assert!(output.status.success(), "{}{}", text(&output.stderr), module(""));
    let fused = text(&output.stdout);
    let chosen = fused.split(OPENING).skip(1).filter_map(|rest| rest.split('"').next());
    // One thread then scatters directly, and any more through buckets.
    let with_buckets = |it: &str| match it.split_once("threads:") {
        Some((head, tail)) => {
            format!("{head}threads:2{}", tail.trim_start_matches(char::is_numeric))
        }
        None => it.into(),
    };
    let mut schedules = if target == "cpu" {
        chosen.map(with_buckets).collect_vec()
    } else {
        chosen.map(String::from).collect()
    };

    for _ in 0..CHANGES.min(CHANGES * schedules.len()) {
        let (mut changed, at) = (schedules.clone(), dice.below(schedules.len()));
        let Some(new) = change(&schedules[at], dice) else { continue };
        changed[at] = new;
        match client.optimize(&Module::new(with(&changed)), &CompileOptions::default()) {
            Ok(_) => schedules = changed,
            Err(error) if error.message().contains("the schedule is illegal") => {}
            Err(error) => panic!("{error}\n{}", with(&changed)),
        }
    }
    let compiled = client.compile(&Module::new(with(&schedules)));
    (compiled.unwrap_or_else(|error| panic!("{error}\n{}", with(&schedules))), schedules.join("\n"))
}

/// The schedule `old` with one change.
fn change(old: &str, dice: &mut Dice) -> Option<String> {
    let starts = old.match_indices(|it: char| it.is_ascii_digit()).map(|(at, _)| at);
    let starts =
        starts.filter(|&at| !old[..at].ends_with(|it: char| it.is_ascii_digit())).collect_vec();
    let start = *starts.get(dice.below(starts.len().max(1)))?;
    let (before, rest) = old.split_at(start);
    let (digits, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
    let number: i64 = digits.parse().ok()?;

    Some(if before.ends_with("(axis:") && after.starts_with(')') {
        // A plain loop gets a role, or is cut into tasks.
        let field = dice.pick(&["task", "unroll", "lanes"]);
        format!("{before}{number},{field}:{}{after}", dice.pick(&[1, 2, 3, 4, 7, 16]))
    } else if before.ends_with("[(axis:")
        && let Some((first, rest)) = after.split_once("),(axis:")
    {
        // The first two loops change places.
        let (second, rest) = rest.split_once(')')?;
        format!("{before}{second}),(axis:{number}{first}){rest}")
    } else {
        let numbers = [
            number * 2,
            number / 2,
            number / 4,
            number + 1,
            (number - 1).max(0),
            dice.between(1, 20),
        ];
        format!("{before}{}{after}", dice.pick(&numbers))
    })
}
