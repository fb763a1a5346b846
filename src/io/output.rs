//! Where results go: standard output, or a file that appears whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// A buffered destination. Dropping it without [`finish`](Self::finish) leaves an earlier file as it was.
pub struct Output {
    sink: Sink,
    path: PathBuf,
}

enum Sink {
    Stream(BufWriter<Box<dyn Write + Send>>),
    File(BufWriter<AtomicWriteFile>),
}

impl Output {
    /// Opens `path`, or standard output for `None`.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            let sink = Sink::Stream(BufWriter::new(Box::new(io::stdout())));
            return Ok(Self { sink, path: "standard output".into() });
        };
        let file = AtomicWriteFile::open(path).map_err(Error::io(path))?;
        Ok(Self { sink: Sink::File(BufWriter::new(file)), path: path.to_owned() })
    }

    /// Runs `write` on the destination, and names it in any error.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match &mut self.sink {
            Sink::Stream(stream) => write(stream),
            Sink::File(file) => write(file),
        }
        .map_err(Error::io(&self.path))
    }

    /// Flushes, and puts a file in its place.
    pub fn finish(self) -> Result<()> {
        match self.sink {
            Sink::Stream(mut stream) => stream.flush(),
            Sink::File(file) => {
                file.into_inner().map_err(io::Error::from).and_then(AtomicWriteFile::commit)
            }
        }
        .map_err(Error::io(&self.path))
    }
}
