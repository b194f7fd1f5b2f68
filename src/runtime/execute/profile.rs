//! Where the time of executions goes, as a table and as a trace.

use std::fmt;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde_json::json;

use crate::artifact::{Artifact, KernelInfo, busiest_share};
use crate::types::SourceLocation;

/// The most spans that a trace holds; a loop can make billions.
const TRACE_SPANS: usize = 100_000;

/// What a span of an execution's time went to.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    /// By its position among the artifact's kernels.
    Launch(usize),
    /// By its position among the artifact's call sites.
    Call(usize),
    /// Of this many bytes.
    Copy(u64),
}

/// What the first launch of a kernel has done on `gpu-emu`. These are counts, and tell no speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The sectors of global memory, of 32 bytes, that the requests of its warps touch.
    pub sectors: u64,
    /// The bytes of those that a cache of 256 KiB would miss, if one block ran after the other.
    pub moved_bytes: u64,
    /// The different bytes that it reads, and those that it writes.
    pub least_bytes: u64,
    /// How often a request to shared memory is repeated since lanes need the same bank.
    pub bank_conflicts: u64,
    /// Those in loops that have a barrier and carry values, such as the main loop of a product.
    pub main_loop_conflicts: u64,
    /// Each counts once for its block.
    pub barriers: u64,
    /// Each counts once for its warp.
    pub matrix_instructions: u64,
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sectors, moved_bytes, least_bytes, bank_conflicts, main_loop_conflicts, .. } =
            self;
        write!(f, "{sectors} sectors, moves {moved_bytes} bytes of at least {least_bytes}, ")?;
        write!(f, "{bank_conflicts} bank conflicts ({main_loop_conflicts} in main loops), ")?;
        write!(f, "{} barriers, {} matrix instructions", self.barriers, self.matrix_instructions)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    counts: Option<Counts>,
    calls: u64,
    time: Duration,
    flops: u64,
    bytes: u64,
}

#[derive(Debug)]
struct Timing {
    row: usize,
    start: Instant,
    time: Duration,
}

/// One run of a kernel, a custom call or a copy.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Span<'a> {
    /// The kernel's name, or the call's target.
    pub name: &'a str,
    /// What it computes, in a few words.
    pub summary: &'a str,
    /// Where the program says so.
    pub location: Option<&'a SourceLocation>,
    /// When it began.
    pub start: Instant,
    /// How long it took.
    pub time: Duration,
    /// Those of its kernel, if the device counts.
    pub counts: Option<Counts>,
}

/// The times of one execution. Its rows are the launches, the custom calls, and all copies.
pub(crate) struct Recorder {
    started: Instant,
    launches: usize,
    rows: Vec<Totals>,
    spans: Vec<Timing>,
}

impl Recorder {
    pub(crate) fn new(artifact: &Artifact) -> Self {
        let launches = artifact.kernels.len();
        let rows = vec![Totals::default(); launches + artifact.call_sites.len() + 1];
        Self { launches, spans: Vec::with_capacity(rows.len()), rows, started: Instant::now() }
    }

    pub(crate) fn note_counts(&mut self, kernel: usize, counts: Option<Counts>) {
        self.rows[kernel].counts = counts;
    }

    pub(crate) fn record(&mut self, activity: Activity, start: Instant, time: Duration) {
        let (row, bytes) = match activity {
            Activity::Launch(kernel) => (kernel, 0),
            Activity::Call(site) => (self.launches + site, 0),
            Activity::Copy(bytes) => (self.rows.len() - 1, 2 * bytes),
        };
        self.rows[row].add(Totals { calls: 1, time, bytes, ..Totals::default() });
        if self.spans.len() < TRACE_SPANS {
            self.spans.push(Timing { row, start, time });
        }
    }
}

impl Totals {
    fn add(&mut self, more: Self) {
        self.counts = self.counts.or(more.counts);
        self.calls += more.calls;
        self.time += more.time;
        self.flops = self.flops.saturating_add(more.flops);
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}

/// The times of the kernels, custom calls and copies in some executions of one program.
///
/// It prints as a table of the mean execution, slowest first.
#[derive(Debug, Default)]
pub struct Profile {
    executions: u32,
    threads: usize,
    time: Duration,
    /// By name, so that the launches of one kernel are one row, with the location of the first.
    rows: IndexMap<String, (KernelInfo, Totals)>,
    spans: Vec<Timing>,
}

impl Profile {
    pub(crate) fn add(&mut self, recorder: Recorder, artifact: &Artifact, threads: usize) {
        self.threads = threads;
        self.executions += 1;
        self.time += recorder.started.elapsed();
        let calls = artifact.call_sites.iter().map(|site| KernelInfo {
            name: site.target.clone(),
            summary: "custom call".into(),
            location: site.location.clone(),
            bytes: site.operands.iter().chain(&site.results).map(|slot| slot.bytes() as u64).sum(),
            ..KernelInfo::default()
        });
        let copies = KernelInfo { name: "copy".into(), ..KernelInfo::default() };
        let described = artifact.kernels.iter().cloned().chain(calls).chain([copies]);
        let mut positions = Vec::new();
        for (info, mut totals) in described.zip(recorder.rows) {
            totals.flops = info.flops.saturating_mul(totals.calls);
            totals.bytes += info.bytes.saturating_mul(totals.calls);
            let row = self.rows.entry(info.name.clone());
            positions.push(row.index());
            row.or_insert((info, Totals::default())).1.add(totals);
        }
        let spans = recorder.spans.into_iter().take(TRACE_SPANS - self.spans.len());
        self.spans.extend(spans.map(|span| Timing { row: positions[span.row], ..span }));
    }

    /// The first 100,000 spans.
    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        self.spans.iter().map(|&Timing { row, start, time }| {
            let (KernelInfo { name, summary, location, .. }, totals) = &self.rows[row];
            Span { name, summary, location: location.as_ref(), start, time, counts: totals.counts }
        })
    }

    /// Those spans, in the JSON that Perfetto and Chrome's trace viewer open.
    pub fn to_trace_json(&self) -> String {
        let microseconds = |time: Duration| time.as_secs_f64() * 1e6;
        let event = |span: Span| {
            let location = span.location.map(ToString::to_string);
            json!({
                "name": span.name, "ph": "X", "pid": 0, "tid": 0,
                "ts": microseconds(span.start - self.spans[0].start), "dur": microseconds(span.time),
                "args": {"summary": span.summary, "location": location, "counts": span.counts},
            })
        };
        json!({"traceEvents": self.spans().map(event).collect::<Vec<_>>()}).to_string()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let executions = self.executions.max(1);
        let time_columns = |time: Duration| {
            let share = 100.0 * time.div_duration_f64(self.time.max(Duration::from_nanos(1)));
            format!("{:>10.4} {share:>5.1}", time.as_secs_f64() * 1e3 / f64::from(executions))
        };
        let mut rows: Vec<_> = self.rows.values().filter(|(_, totals)| totals.calls > 0).collect();
        rows.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.time));
        writeln!(f, "        ms     %   calls  tasks  GFLOP/s    GB/s  kernel")?;
        for (info, totals) in &rows {
            let rate = |amount: u64| amount as f64 / totals.time.as_nanos().max(1) as f64;
            let (time, calls) = (time_columns(totals.time), totals.calls / u64::from(executions));
            let (flops, bytes) = (rate(totals.flops), rate(totals.bytes));
            let KernelInfo { name, summary, tasks, location, .. } = info;
            write!(f, "{time} {calls:>7} {tasks:>6} {flops:>8.1} {bytes:>7.1}  {name}  {summary}")?;
            location.iter().try_for_each(|location| write!(f, "  at {location}"))?;
            if !info.schedule.is_empty() {
                let share =
                    if info.device.is_some() { 1.0 } else { busiest_share(*tasks, self.threads) };
                let estimate = info.nanos as f64 * share * calls as f64 / 1e6;
                write!(f, "  estimated {estimate:.4} ms by {}", info.schedule)?;
            }
            writeln!(f)?;
            totals.counts.iter().try_for_each(|counts| writeln!(f, "{:50}{counts}", ""))?;
        }
        let rest = self.time.saturating_sub(rows.iter().map(|(_, totals)| totals.time).sum());
        write!(f, "{} {:33}(control flow, allocation and timing)", time_columns(rest), "")
    }
}
