//! Turns kernels into machine code for one target, by way of the cache.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fmt, fs, panic, thread};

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
    cache: Option<Cache>,
    loaded: OnceLock<Result<Rtc, String>>,
}

impl Compiler {
    /// Finds hipRTC or NVRTC.
    pub fn find(target: &Target) -> Result<Self> {
        let library = match target.vendor {
            Vendor::Amd => hiprtc::find(None)?,
            Vendor::Nvidia => nvrtc::find(&target.arch, None)?,
        };
        Self::at(library, target)
    }

    pub(super) fn at(library: PathBuf, target: &Target) -> Result<Self> {
        let size = fs::metadata(&library).map_err(Error::io(&library))?.len();
        let name = Path::new(library.file_name().unwrap_or_default()).display();
        let release = format!("{name} {size}");
        let options = match target.vendor {
            Vendor::Amd => hiprtc::options(&target.arch),
            Vendor::Nvidia => nvrtc::options(&target.arch),
        };
        let (target, cache) = (target.clone(), Cache::from_environment());
        Ok(Self { target, library, release, options, cache, loaded: OnceLock::new() })
    }

    /// The flags that every kernel is compiled with.
    pub fn options(&self) -> &[String] {
        &self.options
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
        let key = Key::of(&[&self.release, &self.options.join(" "), &source]);
        if let Some(code) = self.cache.as_ref().and_then(|cache| cache.read(&key)) {
            return Ok((code, Ok(())));
        }
        let rtc = self.load()?;
        let code = on_large_stack(|| rtc.compile(&source, &self.options)).map_err(|cause| {
            let Target { vendor, arch, .. } = &self.target;
            vendor.error(format!("{self} cannot compile {kernel} for {arch}: {cause}"))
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
