//! Turns kernels into machine code for one target, by way of the cache.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fmt, fs, panic, thread};

use super::cache::{Cache, Key};
use super::rtc::Rtc;
use super::{Kernel, Target, Vendor, hiprtc, nvrtc};
use crate::{Error, Result};

/// Compilers recurse deeply on unrolled loops, and the caller may be a thread with a small stack.
const STACK_BYTES: usize = 64 << 20;

/// The installed run-time compiler for one target. It needs no device.
///
/// Its library is large, so it is loaded only when the cache lacks a kernel.
pub struct Compiler {
    target: Target,
    library: PathBuf,
    /// The library's file name and size. Asking for its version would load it, and hipRTC answers
    /// 9.0 in more than one release.
    release: String,
    options: Vec<String>,
    /// The variables that add options behind our back, as `NAME=value`.
    added_options: Vec<String>,
    cache: Option<Cache>,
    loaded: OnceLock<Result<Rtc, String>>,
}

impl Compiler {
    /// Finds a hipRTC or NVRTC that works for `target`.
    pub fn find(target: &Target) -> Result<Self> {
        match target.vendor {
            Vendor::Amd => Self::at(hiprtc::find(None)?, target),
            Vendor::Nvidia => nvrtc::find(&target.arch, None, |library| Self::at(library, target)),
        }
    }

    /// Fails unless `library` compiles for `target`, or the cache shows that it has.
    pub(super) fn at(library: PathBuf, target: &Target) -> Result<Self> {
        let size = fs::metadata(&library).map_err(Error::io(&library))?.len();
        let name = Path::new(library.file_name().unwrap_or_default()).display();
        let release = format!("{name} {size}");
        let (options, variables) = match target.vendor {
            Vendor::Amd => (hiprtc::options(&target.arch), hiprtc::OPTION_VARIABLES),
            Vendor::Nvidia => (nvrtc::options(&target.arch), &[][..]),
        };
        let setting = |name: &&str| Some(format!("{name}={}", env::var_os(name)?.display()));
        let compiler = Self {
            target: target.clone(),
            library,
            release,
            options,
            added_options: variables.iter().filter_map(setting).collect(),
            cache: Cache::from_environment(),
            loaded: OnceLock::new(),
        };
        compiler.compile(&Kernel::probe())?;
        Ok(compiler)
    }

    /// Loads the library, and fails unless it knows the target.
    pub fn verify(&self) -> Result<()> {
        self.load().map(drop)
    }

    /// The machine code of `kernel`. A cache that cannot be written only costs time.
    pub fn compile(&self, kernel: &Kernel) -> Result<Vec<u8>> {
        self.compile_and_store(kernel).map(|(code, _)| code)
    }

    /// The machine code of `kernel`, and whether the cache holds it now.
    pub fn compile_and_store(&self, kernel: &Kernel) -> Result<(Vec<u8>, Result<()>)> {
        let source = kernel.source(&self.target);
        let added = self.added_options.join(" ");
        let key = Key::of(&[&self.release, &self.options.join(" "), &added, &source]);
        if let Some(code) = self.cache.as_ref().and_then(|cache| cache.read(&key)) {
            return Ok((code, Ok(())));
        }
        let rtc = self.load()?;
        let code = on_large_stack(|| rtc.compile(&source, &self.options)).map_err(|cause| {
            let Target { vendor, arch, .. } = &self.target;
            let problem = (*vendor == Vendor::Amd).then(hiprtc::temporary_folder_problem);
            let cause = problem.flatten().unwrap_or(cause);
            let with = if added.is_empty() { "" } else { " with " };
            vendor.error(format!("{self} cannot compile {kernel} for {arch}{with}{added}: {cause}"))
        })?;
        let stored = match &self.cache {
            Some(cache) => cache.write(&key, &code),
            None => Err(Error::Backend("there is no home folder".into())),
        };
        Ok((code, stored))
    }

    fn load(&self) -> Result<&Rtc> {
        let Target { vendor, arch, .. } = &self.target;
        let loaded = self.loaded.get_or_init(|| match vendor {
            Vendor::Amd => hiprtc::load(&self.library),
            Vendor::Nvidia => nvrtc::load(&self.library),
        });
        let rtc =
            loaded.as_ref().map_err(|cause| vendor.error(format!("cannot use {self}: {cause}")))?;
        if !rtc.targets.contains(arch) {
            return Err(vendor.error(format!(
                "{self} does not know {arch}; a later release may. It knows {}",
                rtc.targets.join(", ")
            )));
        }
        Ok(rtc)
    }
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let worker = worker.map_err(|cause| format!("cannot start a thread: {cause}"))?;
        worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

impl fmt::Display for Compiler {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.target.vendor {
            Vendor::Amd => "hipRTC",
            Vendor::Nvidia => "NVRTC",
        };
        write!(out, "{name} ({})", self.library.display())
    }
}
