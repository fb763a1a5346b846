//! The folders in which pip installs a vendor's libraries.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::library;

static IMPORT_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Records `sys.path`, when this library is a Python module.
#[cfg(feature = "python")]
pub(crate) fn set_import_path(folders: Vec<PathBuf>) {
    // An empty entry means the working folder, which is no place to load libraries from.
    IMPORT_PATH.get_or_init(|| folders.into_iter().filter(|path| path.is_absolute()).collect());
}

/// `subfolders` of the packages that this process could import; none unless it is Python.
pub(super) fn importable(subfolders: &[&str]) -> Vec<PathBuf> {
    below(IMPORT_PATH.get().map_or(&[], Vec::as_slice), subfolders)
}

/// Those, and then `subfolders` of the packages of each Python in use.
pub(super) fn installed(subfolders: &[&str]) -> Vec<PathBuf> {
    let mut prefixes = library::paths_in("VIRTUAL_ENV");
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes.extend(library::paths_in("PATH").iter().filter_map(|bin| Some(bin.parent()?.into())));
    let pythons =
        prefixes.iter().flat_map(|prefix| library::entries(&prefix.join("lib"), "python3"));
    let sites = below(&Vec::from_iter(pythons), &["site-packages", "dist-packages"]);
    [importable(subfolders), below(&sites, subfolders)].concat()
}

fn below(folders: &[PathBuf], subfolders: &[&str]) -> Vec<PathBuf> {
    folders.iter().flat_map(|folder| subfolders.iter().map(|name| folder.join(name))).collect()
}
