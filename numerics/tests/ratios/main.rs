//! Judges the routines as LAPACK's tests judge its own. `docs/built-ins.md` tells how to run them.

mod dense;
mod families;
mod fourier;
mod hosts;
mod properties;
mod routines;
mod sweep;
mod trial;
