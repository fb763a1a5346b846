//! `sdtw compile`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::gpu::{Cache, Compiler, Kernel, Target, Vendor};
use crate::io::Output;
use crate::{Error, catalog};
use anyhow::Context;
use clap::builder::PossibleValuesParser;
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
    /// Also write each source and its machine code to DIR/ARCH/
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the sources alone, for another compiler
    #[arg(long, requires = "output")]
    source_only: bool,
}

fn kernel_names() -> PossibleValuesParser {
    PossibleValuesParser::new(catalog::entries().map(|entry| entry.name))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    for target in &args.arch {
        let units = translation_units(&args.kernel, target);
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
fn translation_units(names: &[String], target: &Target) -> Vec<Kernel> {
    let is_wanted = |name| names.is_empty() || names.iter().any(|wanted| wanted == name);
    let entries = catalog::entries().filter(|entry| is_wanted(entry.name));
    let mut units: Vec<_> = entries.flat_map(|entry| (entry.specialisations)(target)).collect();
    units.sort_by_cached_key(file_stem);
    units.dedup_by_key(|kernel| file_stem(kernel));
    units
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
