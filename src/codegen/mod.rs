//! The codegen.
