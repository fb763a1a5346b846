//! Reads one signal a chunk at a time, as it arrives.

use std::cell::Cell;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::pipe::{Pipe, read_more};
use super::read::read_source;
use super::source::{Format, Source, display_name};
use super::text::{HEAD_BYTES, Lines, Start};
use super::{Dtype, ReadOptions};
use crate::signals::Exact;
use crate::{Error, Result, Shard, Signals};

/// About this many values are given at a time, if they are there.
const CHUNK_VALUES: usize = 1 << 14;
/// Fewer bytes do not show whether they are text, so `--dtype` is taken at its word.
const TELLING_BYTES: usize = 16;

/// Text and headerless binary are read in bounded memory, and the other formats whole.
pub(crate) struct Stream<'a> {
    name: &'a Path,
    body: Body<'a>,
    /// As [`Input::notes`](super::Input::notes).
    pub notes: Vec<String>,
}

enum Body<'a> {
    Empty,
    Text(Box<Lines<'a>>),
    Binary { reader: Box<dyn Read>, dtype: Dtype, channels: usize, bytes: Vec<u8> },
    Whole { signals: Signals<'static>, rest: Range<usize> },
}

impl<'a> Stream<'a> {
    /// Opens `path`, or standard input for `-`, which must have `channels` channels.
    pub fn open(path: &'a Path, options: &'a ReadOptions, channels: usize) -> Result<Self> {
        let name = display_name(path);
        let mut stream = Self { name, body: Body::Empty, notes: Vec::new() };
        let (source, is_dry) = if name == path && path.is_file() {
            (Source::open(path, options.dtype)?, None)
        } else {
            let pipe = Pipe::open(path, HEAD_BYTES).map_err(Error::io(name))?;
            let (arrived, is_dry) = (pipe.arrived(), pipe.is_dry.clone());
            if arrived == 0 {
                return Ok(stream);
            }
            let mut source = Source::of(name, Box::new(pipe), None, options.dtype, arrived)?;
            if let Some(dtype) = options.dtype.filter(|_| arrived < TELLING_BYTES) {
                source.format = Format::Binary(dtype);
            }
            (source, Some(is_dry))
        };
        let found = stream.begin(source, is_dry.as_deref(), options, channels)?;
        if found != channels {
            let cause = format!("the queries' channels number {channels}, and its own {found}");
            return Err(Error::in_file(name, cause + "; --column picks each"));
        }
        Ok(stream)
    }

    /// Gives the number of channels.
    fn begin(
        &mut self,
        mut source: Source<'a>,
        is_dry: Option<&Cell<bool>>,
        options: &'a ReadOptions,
        channels: usize,
    ) -> Result<usize> {
        match source.format {
            Format::Binary(dtype) => {
                let (reader, bytes) = (source.into_reader(), Vec::new());
                self.body = Body::Binary { reader, dtype, channels, bytes };
                return Ok(channels);
            }
            Format::Text | Format::UnnamedText => match Lines::open(source, is_dry, options)? {
                Start::Whole(again) => source = again,
                Start::Lines(lines, notes) => {
                    let channels = lines.channels();
                    (self.body, self.notes) = (Body::Text(lines), notes);
                    return Ok(channels);
                }
            },
            _ => {}
        }
        let part = read_source(source, options, Shard::WHOLE)?;
        let signals = part.signals.expect("a file has at least one signal");
        let (channels, rest) = (signals.channels(), 0..signals.range(0).len());
        (self.body, self.notes) = (Body::Whole { signals, rest }, part.notes);
        Ok(channels)
    }

    /// Waits for more samples, and puts them in `chunk`. Says whether there may be more.
    ///
    /// After an error, `chunk` holds the samples that come before the fault.
    pub fn read(&mut self, chunk: &mut Vec<Exact>) -> Result<bool> {
        chunk.clear();
        match &mut self.body {
            Body::Empty => Ok(false),
            Body::Text(lines) => lines.read(chunk),
            Body::Whole { signals, rest } => {
                let (values, channels) = (signals.values(0), signals.channels());
                let origins = Vec::from_iter((0..channels).map(|at| signals.origin(0, at)));
                let taken = rest.take(CHUNK_VALUES.next_multiple_of(channels));
                let pairs = taken.zip(origins.iter().cycle());
                chunk.extend(pairs.map(|(at, &origin)| Exact::sum(origin, values.at(at))));
                Ok(!chunk.is_empty())
            }
            Body::Binary { reader, dtype, channels, bytes } => {
                let size = dtype.size() * *channels;
                let has_more = read_more(reader, bytes, CHUNK_VALUES * dtype.size());
                let has_more = has_more.map_err(Error::io(self.name))?;
                if !has_more && !bytes.is_empty() {
                    return Err(Error::in_file(
                        self.name,
                        format_args!(
                            "it ends after {} of a sample's {size} bytes; it is truncated, or \
                             --dtype is wrong",
                            bytes.len()
                        ),
                    ));
                }
                let count = bytes.len() / size * *channels;
                let [mut nearest, mut remainders] = [(); 2].map(|()| vec![0.0; count]);
                dtype.decode(bytes, 1, &mut nearest);
                dtype.remainders(bytes, 1, &mut remainders);
                bytes.drain(..count * dtype.size());
                let pairs = nearest.into_iter().zip(remainders);
                chunk.extend(pairs.map(|(nearest, remainder)| Exact { nearest, remainder }));
                Ok(has_more)
            }
        }
    }
}
