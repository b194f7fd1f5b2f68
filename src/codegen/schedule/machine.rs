//! The machine model: plain facts about a processor, from which every estimate is made.
//!
//! The figures are typical of a family, and need only be right in proportion to each other.

use serde::{Deserialize, Serialize};

use crate::codegen::element::register_type;
use crate::codegen::graph::{Expr, Graph, Node};
use crate::types::ElementType;

/// The unit in which caches hold memory.
pub const LINE_BYTES: i64 = 64;

/// Beyond this, addresses say nothing of where memory lies.
pub const PAGE_BYTES: i64 = 4096;

/// The lines that one set of a first-level cache holds. Its sets span a page.
pub const L1_WAYS: i64 = 8;

/// In how many sets of that cache rows start that lie `pitch` bytes apart.
pub fn sets_reached(pitch: i64) -> i64 {
    PAGE_BYTES >> pitch.trailing_zeros().clamp(LINE_BYTES.ilog2(), PAGE_BYTES.ilog2())
}

/// A CPU, or a GPU whose multiprocessors count as its cores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    /// The fewest and the most cores that a schedule is to suit. It never depends on how many there
    /// are, or the order of a sum would.
    pub cores: [i64; 2],
    pub gigahertz: f64,
    /// The width of a vector register, or of a warp's registers together.
    pub vector_bytes: i64,
    pub registers: i64,
    /// The vector instructions that a core starts in a cycle: so many of arithmetic, and as many
    /// loads or stores.
    pub issue_width: f64,
    /// The cycles until the result of a float instruction can be used.
    pub latency_cycles: f64,
    /// The instructions that a core can start ahead of one that waits.
    pub window_instructions: f64,
    /// The multiply-adds that a core's matrix unit does in a cycle, or else its vector units.
    pub multiplies_per_cycle: f64,
    #[serde(default)]
    pub units: Units,
    /// The cycles to switch to a mode in which subnormal numbers count as zero, or back, if they are
    /// slow without it.
    #[serde(default)]
    pub mode_switch_cycles: Option<f64>,
    /// A core's own two caches, its share of the last, and memory.
    pub levels: [Level; 4],
    /// The cache misses that a core overlaps where it cannot foresee the next.
    pub overlapped_misses: f64,
    /// The runs of memory that its prefetcher follows side by side at full speed.
    pub prefetched_streams: i64,
    /// To start one more kernel.
    pub launch_nanos: f64,
    /// The barrier of a GPU's block, or a CPU's fork and join with the cache misses that follow it.
    pub barrier_nanos: f64,
    /// For the host to get a value from the device.
    pub readback_nanos: f64,
}

/// The ways in which a CPU multiplies narrow types without widening them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Units {
    /// Dot products within each lane: of i16, of bytes that are alike in sign, of bytes that are not,
    /// and of bf16.
    pub i16: bool,
    pub like_bytes: bool,
    pub mixed_bytes: bool,
    pub bf16: bool,
    /// Products of two rows by two columns, of bytes and of bf16.
    pub blocks: bool,
    /// Products of whole tiles, of any bytes and of bf16.
    pub tiles: bool,
}

impl Units {
    const NONE: Self = Self {
        i16: false,
        like_bytes: false,
        mixed_bytes: false,
        bf16: false,
        blocks: false,
        tiles: false,
    };
}

/// A cache or the memory, as one core sees it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    pub bytes: i64,
    pub bytes_per_cycle: f64,
    pub latency_cycles: f64,
}

const fn level(bytes: i64, bytes_per_cycle: f64, latency_cycles: f64) -> Level {
    Level { bytes, bytes_per_cycle, latency_cycles }
}

impl Machine {
    /// A server CPU with vectors of 64 bytes.
    pub const CPU: Self = Self {
        cores: [2, 64],
        gigahertz: 3.0,
        vector_bytes: 64,
        registers: 32,
        issue_width: 2.0,
        latency_cycles: 4.0,
        window_instructions: 200.0,
        multiplies_per_cycle: 32.0,
        units: Units::NONE,
        mode_switch_cycles: None,
        levels: [
            level(32 << 10, 128.0, 0.0),
            level(1 << 20, 32.0, 16.0),
            level(16 << 20, 16.0, 50.0),
            level(i64::MAX, 5.0, 400.0),
        ],
        overlapped_misses: 4.0,
        prefetched_streams: 1,
        launch_nanos: 2.0,
        barrier_nanos: 4000.0,
        readback_nanos: 0.0,
    };

    /// What GPUs have in common. A target states its own cores and shared memory.
    pub const GPU: Self = Self {
        cores: [1, 1],
        gigahertz: 1.5,
        vector_bytes: 128,
        registers: 128,
        issue_width: 4.0,
        latency_cycles: 4.0,
        window_instructions: 1.0,
        multiplies_per_cycle: 1024.0,
        units: Units::NONE,
        mode_switch_cycles: None,
        levels: [
            level(48 << 10, 128.0, 30.0),
            level(256 << 10, 24.0, 250.0),
            level(32 << 20, 24.0, 250.0),
            level(i64::MAX, 14.0, 500.0),
        ],
        overlapped_misses: 4.0,
        prefetched_streams: 1,
        launch_nanos: 2000.0,
        barrier_nanos: 80.0,
        readback_nanos: 10_000.0,
    };

    /// A CPU with these vectors, whose caches are as wide as they need to be.
    pub fn cpu(vector_bytes: i64, registers: i64, l2_bytes: i64) -> Self {
        let (mut levels, scale) = (Self::CPU.levels, vector_bytes as f64 / 64.0);
        levels[1].bytes = l2_bytes;
        levels[..3].iter_mut().for_each(|level| level.bytes_per_cycle *= scale);
        levels[3].bytes_per_cycle = levels[3].bytes_per_cycle.min(levels[2].bytes_per_cycle);
        Self {
            vector_bytes,
            registers,
            multiplies_per_cycle: vector_bytes as f64 / 2.0,
            levels,
            ..Self::CPU
        }
    }

    /// Whether the figures are such that estimates can be made from them.
    pub fn is_possible(&self) -> bool {
        let rates = [self.gigahertz, self.issue_width, self.multiplies_per_cycle];
        (1..=1 << 16).contains(&self.cores[0])
            && (self.cores[0]..=1 << 16).contains(&self.cores[1])
            && [16, 32, 64, 128].contains(&self.vector_bytes)
            && (8..=256).contains(&self.registers)
            && rates.iter().chain([&self.overlapped_misses]).all(|&rate| rate > 0.0)
            && self.levels.iter().all(|it| it.bytes >= LINE_BYTES && it.bytes_per_cycle > 0.0)
    }

    pub fn l1_bytes(&self) -> i64 {
        self.levels[0].bytes
    }

    pub fn l2_bytes(&self) -> i64 {
        self.levels[1].bytes
    }

    pub fn memory(&self) -> Level {
        self.levels[3]
    }

    /// The nearest level that holds so many bytes.
    pub fn level(&self, bytes: f64) -> Level {
        self.levels.into_iter().find(|level| bytes <= level.bytes as f64).unwrap_or(self.memory())
    }

    /// How far ahead of a run of loads to prefetch: what memory delivers in twice its latency.
    pub fn lead_bytes(&self) -> i64 {
        let bytes = 2.0 * self.memory().bytes_per_cycle * self.memory().latency_cycles;
        (bytes / LINE_BYTES as f64).ceil().clamp(1.0, 1024.0) as i64 * LINE_BYTES
    }

    /// How many elements of `ty`, or parts of them, one register holds.
    pub fn lanes(&self, ty: ElementType) -> i64 {
        self.vector_bytes / register_type(ty).bytes().max(2) as i64
    }

    /// How many elements of the widest type in `nodes` one register holds.
    pub fn common_lanes(&self, graph: &Graph, nodes: &[Node]) -> i64 {
        let is_data = |node: &&Node| !matches!(graph.expr(**node), Expr::Position(_));
        let lanes = nodes.iter().filter(is_data).map(|&node| self.lanes(graph.ty(node)));
        lanes.min().unwrap_or(self.lanes(ElementType::I32))
    }
}
