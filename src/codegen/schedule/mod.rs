//! Decides how each fusion runs. Nothing here emits code, and no emitter decides anything.
//!
//! ```text
//! computation --candidates--> schedules --estimate--> the best, as text on the fusion
//! computation + schedule --plan--> stages, which an emitter follows
//! ```
//!
//! A *schedule* is plain data that names loops by their numbers. A *plan* is a schedule applied to
//! an element graph. Making the plan is the one place where a schedule is checked, so the
//! compiler's own choice and one that was written by hand go the same way.
//!
//! Invariant: every schedule that has a plan gives right results, and the same bits on any number
//! of threads.

pub mod cpu;
mod estimate;
pub mod gpu;
mod machine;
pub mod target;
mod text;
mod workspace;

pub use self::estimate::{Cost, Estimate, Traffic};
pub use self::machine::{LINE_BYTES, Machine, Units};
pub use self::text::{parse, print};
pub use self::workspace::Workspace;
