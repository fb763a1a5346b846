//! Where results go: a stream, or a file that appears whole or not at all.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// A buffered destination. Dropping it without [`finish`](Self::finish) leaves an earlier file as it was.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    draft: Option<Draft>,
    path: PathBuf,
}

impl Output {
    /// Opens `path`, or standard output for `None` and `-`.
    ///
    /// A symbolic link is followed. A pipe, a device or `/dev/stdout` is written directly.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let (sink, draft, path): (Box<dyn Write + Send>, _, _) = match path {
            Some(path) if path != Path::new("-") => {
                let (file, draft) = open(path).map_err(Error::io(path))?;
                (Box::new(file), draft, path)
            }
            _ => (Box::new(io::stdout()), None, Path::new("standard output")),
        };
        let writer = BufWriter::with_capacity(BUFFER_BYTES, sink);
        Ok(Self { writer, draft, path: path.to_owned() })
    }

    /// [Creates](Self::create), writes and finishes in one step.
    pub fn write_whole(
        path: Option<&Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut output = Self::create(path)?;
        output.write(write)?;
        output.finish()
    }

    /// Runs `write` on the destination, and names it in any error.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(&mut self.writer).map_err(Error::io(&self.path))
    }

    /// Flushes, and puts a file in its place.
    pub fn finish(mut self) -> Result<()> {
        self.writer
            .flush()
            .and_then(|()| self.draft.map_or(Ok(()), Draft::commit))
            .map_err(Error::io(&self.path))
    }

    /// Makes every later [`finish`](Self::finish) of a file fail. A signal handler may call this.
    ///
    /// Ctrl-C also ends the program that feeds this one, so the input may have been cut short.
    pub(crate) fn refuse_to_finish() {
        IS_ENDING.store(true, Ordering::SeqCst);
    }

    /// Removes every unfinished file, then runs `end`, which should end the process. No thread can
    /// begin or finish a file meanwhile.
    ///
    /// Where a file system has no unnamed files, as with NFS, unfinished ones would stay behind.
    pub(crate) fn discard_all_and(end: impl FnOnce()) {
        let mut drafts = drafts();
        drafts.clear();
        end();
    }
}

fn open(path: &Path) -> io::Result<(File, Option<Draft>)> {
    let mut target = path.to_owned();
    // As many links as Linux follows; a loop of them fails below.
    for _ in 0..40 {
        if let Some(stream) = own_descriptor(&target) {
            return Ok((stream?, None));
        }
        let Ok(link) = fs::read_link(&target) else { break };
        target.pop();
        target.push(link);
    }
    // This also refuses a folder, and a file that its owner has protected.
    match File::options().write(true).open(path) {
        Ok(stream) if !stream.metadata()?.is_file() => return Ok((stream, None)),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            return Err(ErrorKind::IsADirectory.into());
        }
        _ => {}
    }
    let draft = Draft::begin(&target)?;
    Ok((draft.file.try_clone()?, Some(draft)))
}

/// Shares the descriptor behind `/dev/fd/N`. Opening it anew would lose the shell's `>>`.
fn own_descriptor(path: &Path) -> Option<io::Result<File>> {
    let number: RawFd = path.file_name()?.to_str()?.parse().ok()?;
    let is_open = path.parent()?.canonicalize().ok()? == fs::canonicalize("/dev/fd").ok()?
        && path.symlink_metadata().is_ok();
    // SAFETY: the descriptor is open, as /dev/fd lists it, and is borrowed only to be duplicated.
    is_open.then(|| unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned().map(File::from))
}

/// A file that is not in its place yet. [`drafts`] holds its other half, by this descriptor.
struct Draft {
    file: File,
}

fn drafts() -> MutexGuard<'static, BTreeMap<RawFd, AtomicWriteFile>> {
    static DRAFTS: Mutex<BTreeMap<RawFd, AtomicWriteFile>> = Mutex::new(BTreeMap::new());
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Draft {
    fn begin(path: &Path) -> io::Result<Self> {
        let mut drafts = drafts();
        let atomic = AtomicWriteFile::open(path)?;
        let file = atomic.as_file().try_clone()?;
        drafts.insert(file.as_raw_fd(), atomic);
        Ok(Self { file })
    }

    fn commit(self) -> io::Result<()> {
        // A full disk may show only here, where dropping the draft still removes it.
        self.file.sync_all()?;
        if IS_ENDING.load(Ordering::SeqCst) {
            return Err(ErrorKind::Interrupted.into());
        }
        let mut drafts = drafts();
        drafts.remove(&self.file.as_raw_fd()).ok_or(ErrorKind::Interrupted)?.commit()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let mut drafts = drafts();
        drafts.remove(&self.file.as_raw_fd());
    }
}
