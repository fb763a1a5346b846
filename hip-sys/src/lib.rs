//! The parts of HIP and hipRTC that `sdtw` calls, loaded at run time.
//!
//! `scripts/regenerate-bindings` writes both modules from AMD's headers (MIT licence).
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::all)]

pub mod rtc;
pub mod runtime;
