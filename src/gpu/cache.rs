//! Compiled kernels on disk.
//!
//! An entry is a checksum, then the code. It is renamed into place, so that processes which fill
//! the cache at once see it whole or not at all; one that is damaged reads as absent.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// The folder of compiled kernels.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// Names an entry by all that its code depends on.
pub(super) struct Key(String);

impl Key {
    pub fn of(parts: &[&str]) -> Self {
        let digest = Sha256::digest(parts.join("\0"));
        Self(digest.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn checksum(&self, code: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.0).chain_update(code).finalize().into()
    }
}

impl Cache {
    /// `SDTW_CACHE_DIR`, else `sdtw` in `XDG_CACHE_HOME` or in `~/.cache`; none without a home.
    pub fn from_environment() -> Option<Self> {
        let named = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = named("SDTW_CACHE_DIR").or_else(|| {
            let caches = named("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
            Some(caches?.join("sdtw"))
        })?;
        Some(Self { folder })
    }

    /// Where the entries are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let entry = fs::read(self.folder.join(&key.0)).ok()?;
        let (checksum, code) = entry.split_first_chunk()?;
        (*checksum == key.checksum(code)).then(|| code.into())
    }

    pub(super) fn write(&self, key: &Key, code: &[u8]) -> Result<()> {
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            // Less the umask, like any file, so that a group can share a cache.
            let mode = fs::Permissions::from_mode(0o666);
            let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(&self.folder)?;
            file.write_all(&key.checksum(code))?;
            file.write_all(code)?;
            file.persist(self.folder.join(&key.0))?;
            Ok(())
        };
        write().map_err(Error::io(&self.folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch() -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { folder: root.path().join("not/made/yet") };
        (root, cache)
    }

    #[test]
    fn an_entry_belongs_to_its_whole_key() {
        let (_root, cache) = scratch();
        cache.write(&Key::of(&["ab", "c"]), b"code").unwrap();
        assert_eq!(cache.read(&Key::of(&["ab", "c"])).unwrap(), b"code");
        assert_eq!(cache.read(&Key::of(&["a", "bc"])), None);
    }

    #[test]
    fn a_cut_changed_or_misplaced_entry_reads_as_absent() {
        let (_root, cache) = scratch();
        let (key, other) = (Key::of(&["key"]), Key::of(&["other"]));
        cache.write(&key, b"code").unwrap();
        let file = cache.folder.join(&key.0);
        let whole = fs::read(&file).unwrap();
        fs::write(cache.folder.join(&other.0), &whole).unwrap();
        assert_eq!(cache.read(&other), None);
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&whole[..at], &changed] {
                fs::write(&file, damaged).unwrap();
                assert_eq!(cache.read(&key), None, "at byte {at}");
            }
        }
    }
}
