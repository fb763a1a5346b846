//! `sdtw compile`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::gpu::{Cache, Compiler, Kernel, Target, Vendor};
use crate::io::Output;
use crate::kernels::sdtw::{CellCost, MAX_STRETCH, Rule, Scoring, gpu};
use crate::kernels::{Entry, normalize};
use crate::{Cost, Error, MAX_CHANNELS, catalog};
use anyhow::Context;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use rayon::prelude::*;

use super::common::{note, with_progress_bar};

#[derive(clap::Args)]
pub struct Args {
    /// The GPUs to compile for, such as gfx90a or sm_90; `sdtw devices` shows a GPU's
    #[arg(long, required = true, value_delimiter = ',')]
    arch: Vec<Target>,
    /// Only these kernels [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = kernel_names())]
    kernel: Vec<String>,
    /// Only the kernels of searches in signals of N channels
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with = "kernel")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CHANNELS as u64))]
    channels: Vec<usize>,
    /// Only the kernels of searches with --stretch S
    #[arg(long, value_name = "S", value_delimiter = ',', conflicts_with = "kernel")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_STRETCH as u64))]
    stretch: Vec<usize>,
    /// Also write each source and its machine code to DIR/ARCH/
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the sources alone, for another compiler
    #[arg(long, requires = "output")]
    source_only: bool,
}

pub fn kernel_names() -> PossibleValuesParser {
    PossibleValuesParser::new(catalog::entries().map(|entry| entry.name))
}

/// No names mean all.
pub fn entries_named(names: &[String]) -> impl Iterator<Item = &'static Entry> {
    catalog::entries().filter(|entry| names.is_empty() || names.iter().any(|it| it == entry.name))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    for target in &args.arch {
        let units = translation_units(&args, target);
        let folder = args.output.as_ref().map(|root| root.join(&target.arch));
        let compiler = (!args.source_only).then(|| Compiler::find(target)).transpose()?;
        if let Some(compiler) = &compiler {
            compiler.verify()?;
        }
        if let Some(folder) = &folder {
            fs::create_dir_all(folder).map_err(Error::io(folder))?;
            for kernel in &units {
                write(folder, kernel, "hip", kernel.source(target).as_bytes())?;
            }
        }
        if let Some(compiler) = &compiler {
            compile(compiler, target, &units, folder.as_deref())?;
        }
    }
    Ok(())
}

/// One kernel for each distinct source: those of one file and one set of defines share their code.
fn translation_units(args: &Args, target: &Target) -> Vec<Kernel> {
    let mut units = if args.channels.is_empty() && args.stretch.is_empty() {
        entries_named(&args.kernel).flat_map(|entry| (entry.specialisations)(target)).collect()
    } else {
        search_kernels(args, target)
    };
    units.sort_by_cached_key(file_stem);
    units.dedup_by_key(|kernel| file_stem(kernel));
    units
}

/// All that a search with one of these channel counts and stretch limits may run, at any cost.
fn search_kernels(args: &Args, target: &Target) -> Vec<Kernel> {
    let counts = if args.channels.is_empty() { &[1] } else { &args.channels[..] };
    let mut limits = Vec::from_iter(args.stretch.iter().copied().map(Some));
    limits.resize(limits.len().max(1), None);
    let mut kernels = (normalize::ENTRY.specialisations)(target);
    for &channels in counts {
        for (&stretch, cost) in limits.iter().flat_map(|it| Cost::ALL.map(|cost| (it, cost))) {
            let rule = Rule::new(Scoring { cost, stretch, ..Scoring::default() }, channels);
            kernels.extend(gpu::kernels(rule, target));
            if (rule.channels, rule.ways) == (1, 1) {
                kernels.extend(gpu::kernels(Rule { cost: CellCost::Coarse, ..rule }, target));
            }
        }
    }
    kernels
}

fn compile(
    compiler: &Compiler,
    target: &Target,
    units: &[Kernel],
    folder: Option<&Path>,
) -> anyhow::Result<()> {
    let extension = match target.vendor {
        Vendor::Amd => "hsaco",
        Vendor::Nvidia => "cubin",
    };
    let compile_one = |kernel| -> anyhow::Result<bool> {
        let (code, stored) = compiler.compile_and_store(kernel)?;
        let Some(folder) = folder else {
            stored.context("cannot fill the kernel cache; set SDTW_CACHE_DIR to another folder")?;
            return Ok(true);
        };
        write(folder, kernel, extension, &code)?;
        Ok(stored.is_ok())
    };
    let done = AtomicUsize::new(0);
    let stored: anyhow::Result<Vec<bool>> = with_progress_bar("compiling", |progress| {
        let count_and_compile = |kernel| {
            progress.report(done.fetch_add(1, Ordering::Relaxed) as f64 / units.len() as f64)?;
            compile_one(kernel)
        };
        units.par_iter().map(count_and_compile).collect()
    });
    let all_stored = !stored?.contains(&false);
    let place = match Cache::from_environment().filter(|_| all_stored) {
        Some(cache) => format!("are in {}", cache.folder().display()),
        None => "are compiled, but the kernel cache cannot be written".into(),
    };
    note(format_args!("{}: {} kernels from {compiler} {place}", target.arch, units.len()));
    Ok(())
}

/// Such as `sdtw-ROWS=32`.
fn file_stem(kernel: &Kernel) -> String {
    let defines = kernel.defines.iter().map(|(name, value)| format!("-{name}={value}"));
    kernel.file.trim_end_matches(".hip").to_owned() + &defines.collect::<String>()
}

fn write(folder: &Path, kernel: &Kernel, extension: &str, bytes: &[u8]) -> crate::Result<()> {
    let path = folder.join(format!("{}.{extension}", file_stem(kernel)));
    Output::write_whole(Some(&path), |out| out.write_all(bytes))
}
