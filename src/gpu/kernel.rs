//! A kernel's source with its compile-time constants, and its arguments.

use std::fmt;

use bytemuck::Pod;

use super::Target;

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/hip_sources.rs"));

/// One specialisation of a kernel in `hip/`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The file in `hip/`.
    pub file: &'static str,
    /// The `extern "C"` function to run.
    pub entry: &'static str,
    /// The macros defined ahead of the source.
    pub defines: Vec<(&'static str, i64)>,
}

impl Kernel {
    /// The function `entry` of `hip/<file>`.
    pub fn new(file: &'static str, entry: &'static str) -> Self {
        Self { file, entry, defines: Vec::new() }
    }

    /// The kernel that tells whether a compiler works.
    pub(crate) fn probe() -> Self {
        Self::new("probe.hip", "probe")
    }

    /// Adds `#define name value`.
    pub fn define(
        mut self,
        name: &'static str,
        value: impl TryInto<i64, Error: fmt::Debug>,
    ) -> Self {
        self.defines.push((name, value.try_into().expect("a define fits in 63 bits")));
        self
    }

    /// The whole translation unit: the defines, `platform.h`, then the file.
    pub fn source(&self, target: &Target) -> String {
        let mut source = format!("#define WAVE {}\n", target.wave);
        for (name, value) in &self.defines {
            source += &format!("#define {name} {value}\n");
        }
        append_file(&mut source, "platform.h");
        append_file(&mut source, self.file);
        source
    }
}

/// Appends `hip/<file>`, with each `#include "name"` replaced by that file.
fn append_file(source: &mut String, file: &str) {
    let (_, text) = SOURCES.iter().find(|(name, _)| *name == file).expect("the file is in hip/");
    *source += &format!("#line 1 \"{file}\"\n");
    for (line, next_number) in text.lines().zip(2..) {
        match line.strip_prefix("#include \"").and_then(|rest| rest.split_once('"')) {
            Some((included, _)) => {
                append_file(source, included);
                *source += &format!("#line {next_number} \"{file}\"\n");
            }
            None => source.extend([line, "\n"]),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.entry)?;
        self.defines.iter().try_for_each(|(name, value)| write!(out, " {name}={value}"))
    }
}

/// A kernel argument: a plain value, a [`Buffer`](super::Buffer), or an address as a `u64`.
pub trait Arg {
    /// The bytes that the kernel receives.
    fn bytes(&self) -> &[u8];
}

impl<T: Pod> Arg for T {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// Blocks along x, y and z.
    pub blocks: [u32; 3],
    /// Threads in a block, all along x.
    pub threads: u32,
}

impl Launch {
    /// `blocks` blocks in a line. Kernels loop over work that 32 bits of threads do not cover.
    pub fn line(blocks: usize, threads: usize) -> Self {
        let narrow = |count| u32::try_from(count).expect("a launch size fits in 32 bits");
        Self { blocks: [narrow(blocks), 1, 1], threads: narrow(threads) }
    }
}
