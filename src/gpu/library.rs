//! Finds and loads a vendor's shared libraries. None is ever unloaded: they keep threads running.

use std::collections::HashSet;
use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, iter, mem};

use libloading::Library;
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

/// What a call into a vendor's library returns; 0 is success.
pub(super) type Status = std::ffi::c_uint;

/// Where one library may be.
pub(super) struct Search {
    /// Its file names, the preferred one first.
    pub names: Vec<String>,
    /// A function that it exports.
    pub symbol: &'static str,
    /// Tried before the system's loader, as that costs no load.
    pub folders: Vec<PathBuf>,
    /// Lists the folders to try after the system's loader.
    pub last_resort: fn() -> Vec<PathBuf>,
}

impl Search {
    /// Every copy, the preferred one first. Later places are looked at only when they are reached.
    pub fn candidates(&self) -> impl Iterator<Item = PathBuf> {
        let by_loader = iter::once_with(|| self.ask_loader(0)).flatten();
        let last = iter::once_with(self.last_resort).flat_map(|folders| self.files_in(folders));
        let mut seen = HashSet::new();
        let all = self.files_in(self.folders.clone()).chain(by_loader).chain(last);
        all.filter(move |file| seen.insert(file.clone()))
    }

    /// The copy that this process has loaded already, say for PyTorch.
    pub fn loaded(&self) -> Option<PathBuf> {
        self.ask_loader(libc::RTLD_NOLOAD)
    }

    fn files_in(&self, folders: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
        let files = folders
            .into_iter()
            .flat_map(|folder| self.names.iter().map(move |name| folder.join(name)));
        files.filter_map(|file| file.canonicalize().ok()).filter(|file| file.is_file())
    }

    fn ask_loader(&self, flags: i32) -> Option<PathBuf> {
        self.names.iter().find_map(|name| {
            let library = open(Path::new(name), flags).ok()?;
            // SAFETY: any symbol has an address, and this one is never followed.
            let address = unsafe { symbol::<*const c_void>(&library, self.symbol) };
            file_holding(address.ok()?)
        })
    }
}

/// The shared library or program that `address` lies in.
fn file_holding(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: `Dl_info` is plain pointers, and `dladdr` gives a C string when it succeeds.
    let name = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        (libc::dladdr(address, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

fn open(path: &Path, flags: i32) -> Result<Library, libloading::Error> {
    let flags = flags | RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE;
    // SAFETY: this runs the initializers of a vendor's library, which ask nothing of the caller.
    unsafe { unix::Library::open(Some(path), flags) }.map(Library::from)
}

/// Loads `path` for good. The error is the loader's own message.
pub(super) fn load(path: &Path) -> Result<Library, String> {
    open(path, 0).map_err(|error| explain(&error))
}

/// The function `name`, which must have the type `F`.
pub(super) unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    unsafe { library.get::<F>(name) }.map(|function| *function).map_err(|error| explain(&error))
}

/// A function that hip-sys has looked up.
pub(super) fn required<F: Copy>(function: &Result<F, libloading::Error>) -> Result<F, String> {
    function.as_ref().copied().map_err(explain)
}

pub(super) fn explain(error: &libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

/// The absolute paths in a variable such as `PATH`.
pub(super) fn paths_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|path| path.is_absolute()).collect()
}

/// The library folders of the toolkit that `variables` name, then the usual ones, then `default`'s.
pub(super) fn toolkit_folders(variables: &[&str], default: &str) -> Vec<PathBuf> {
    let below = |root: PathBuf| [root.join("lib"), root.join("lib64")];
    let named = variables.iter().filter_map(env::var_os).filter(|root| !root.is_empty());
    let mut folders: Vec<_> = named.map(PathBuf::from).flat_map(below).collect();
    folders.extend(paths_in("LD_LIBRARY_PATH"));
    folders.extend(below(default.into()));
    folders.extend(paths_in("CONDA_PREFIX").into_iter().flat_map(below));
    folders
}

/// The entries of `folder` whose names begin with `prefix`, in order.
pub(super) fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let matching = all.filter(|entry| entry.file_name().as_bytes().starts_with(prefix.as_bytes()));
    let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The text of a zero-terminated buffer.
pub(super) fn text(buffer: &[u8]) -> String {
    let end = buffer.iter().position(|&byte| byte == 0).unwrap_or(buffer.len());
    String::from_utf8_lossy(&buffer[..end]).trim().into()
}

/// The text at `start`, which is null or a C string.
pub(super) unsafe fn text_at(start: *const std::ffi::c_char) -> String {
    if start.is_null() {
        return "unknown error".into();
    }
    // SAFETY: the caller vouches for it.
    text(unsafe { CStr::from_ptr(start) }.to_bytes())
}
