//! Reads input that a producer is still writing, and can tell when that has paused.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};
use std::{collections::VecDeque, thread};

/// The format and the header are judged by what comes within this time of the first byte.
const FIRST_BURST: Duration = Duration::from_millis(100);
/// What a pipe holds on Linux.
const READ_BYTES: usize = 1 << 16;
const READS_AHEAD: usize = 16;

pub(super) struct Pipe {
    reads: Receiver<io::Result<Vec<u8>>>,
    arrived: VecDeque<u8>,
    /// A failure that comes after the bytes that have arrived.
    failure: Option<io::Error>,
    /// Whether the first burst was all of it.
    has_ended: bool,
    /// Whether everything that had arrived has been read, so that reading on may have to wait.
    pub is_dry: Rc<Cell<bool>>,
}

impl Pipe {
    /// Opens `path`, or standard input for `-`, and waits for its first burst, or `enough` of it.
    pub fn open(path: &Path, enough: usize) -> io::Result<Self> {
        let mut input: Box<dyn Read + Send> = match path == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path)?),
        };
        let (sender, reads) = sync_channel(READS_AHEAD);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; READ_BYTES];
            loop {
                let read = match input.read(&mut buffer) {
                    Ok(0) => return,
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                    read => read.map(|length| buffer[..length].to_vec()),
                };
                let has_failed = read.is_err();
                if sender.send(read).is_err() || has_failed {
                    return;
                }
            }
        })?;
        let mut pipe = Self {
            reads,
            arrived: VecDeque::new(),
            failure: None,
            has_ended: false,
            is_dry: Rc::default(),
        };
        pipe.arrived.extend(pipe.reads.recv().unwrap_or(Ok(Vec::new()))?);
        let deadline = Instant::now() + FIRST_BURST;
        while pipe.arrived.len() < enough
            && let Some(time) = deadline.checked_duration_since(Instant::now())
        {
            match pipe.reads.recv_timeout(time) {
                Ok(read) => pipe.receive(read),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return Ok(Self { has_ended: true, ..pipe }),
            }
        }
        Ok(pipe)
    }

    /// How many bytes can be read without waiting.
    pub fn arrived(&self) -> usize {
        self.arrived.len()
    }

    fn receive(&mut self, read: io::Result<Vec<u8>>) {
        match read {
            Ok(bytes) => self.arrived.extend(bytes),
            Err(cause) => self.failure = Some(cause),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.arrived.is_empty() {
            // Short reads are joined, so that work that has fallen behind catches up.
            let mut next = self.reads.recv().ok();
            while let Some(read) = next {
                self.receive(read);
                next =
                    (self.arrived.len() < READ_BYTES).then(|| self.reads.try_recv().ok()).flatten();
            }
        }
        if let Some(cause) = self.failure.take_if(|_| self.arrived.is_empty()) {
            return Err(cause);
        }
        let length = self.arrived.read(buffer)?;
        self.is_dry.set(self.arrived.is_empty() && !self.has_ended);
        Ok(length)
    }
}

/// Appends up to `most` bytes, and waits only for the first. Says whether there were any.
pub(super) fn read_more(
    reader: &mut impl Read,
    bytes: &mut Vec<u8>,
    most: usize,
) -> io::Result<bool> {
    let mut buffer = vec![0; most];
    let length = reader.read(&mut buffer)?;
    bytes.extend_from_slice(&buffer[..length]);
    Ok(length > 0)
}
