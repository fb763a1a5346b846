//! Reads one signal a chunk at a time, as it arrives.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::pipe;
use super::read::read_source;
use super::source::read_more;
use super::source::{Format, Source, display_name};
use super::text::{Lines, Start};
use super::{Dtype, ReadOptions};
use crate::signals::Exact;
use crate::{Error, Result, Shard, Signals, Value};

/// About this many values are given at a time, if they are there.
const CHUNK_VALUES: usize = 1 << 14;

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
    Binary(Binary),
    Whole { signals: Signals<'static>, rest: Range<usize> },
}

impl<'a> Stream<'a> {
    /// Opens `path`, or standard input for `-`, which must have `channels` channels.
    pub fn open(path: &'a Path, options: &'a ReadOptions, channels: usize) -> Result<Self> {
        let name = display_name(path);
        let is_live = name != path || !path.is_file();
        let source = match is_live {
            true => pipe::source(name, pipe::open(path)?, options.dtype)?,
            false => Some(Source::open(path, options.dtype)?),
        };
        Self::of(name, source, is_live, options, channels)
    }

    fn of(
        name: &'a Path,
        source: Option<Source<'a>>,
        is_live: bool,
        options: &'a ReadOptions,
        channels: usize,
    ) -> Result<Self> {
        let mut stream = Self { name, body: Body::Empty, notes: Vec::new() };
        let Some(source) = source else { return Ok(stream) };
        let found = stream.begin(source, is_live, options, channels)?;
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
        is_live: bool,
        options: &'a ReadOptions,
        channels: usize,
    ) -> Result<usize> {
        match source.format {
            Format::Binary(dtype) => {
                let (reader, bytes, decoded) = (source.into_reader(), Vec::new(), Vec::new());
                self.body = Body::Binary(Binary { reader, dtype, channels, bytes, decoded });
                return Ok(channels);
            }
            Format::Text | Format::UnnamedText => match Lines::open(source, is_live, options)? {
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
            Body::Binary(binary) => binary.read(self.name, chunk),
        }
    }
}

/// Headerless samples.
struct Binary {
    reader: Box<dyn Read>,
    dtype: Dtype,
    channels: usize,
    /// Between reads, the start of a sample that has not all come.
    bytes: Vec<u8>,
    decoded: Vec<f64>,
}

impl Binary {
    fn read(&mut self, name: &Path, chunk: &mut Vec<Exact>) -> Result<bool> {
        let Self { reader, dtype, channels, bytes, decoded } = self;
        let size = dtype.size() * *channels;
        let has_more =
            read_more(reader, bytes, CHUNK_VALUES * dtype.size()).map_err(Error::io(name))?;
        if !has_more && !bytes.is_empty() {
            let cause = format!("it ends after {} of a sample's {size} bytes", bytes.len());
            return Err(Error::in_file(name, cause + "; it is truncated, or --dtype is wrong"));
        }
        decoded.resize(bytes.len() / size * *channels, 0.0);
        dtype.decode(bytes, 1, decoded);
        chunk.extend(decoded.iter().map(|value| value.exact()));
        if dtype.has_long_integers() {
            dtype.remainders(bytes, 1, decoded);
            chunk.iter_mut().zip(&*decoded).for_each(|(value, &rest)| value.remainder = rest);
        }
        bytes.drain(..decoded.len() * dtype.size());
        Ok(has_more)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor};

    use super::*;

    /// A pipe that gives so many bytes at a time.
    struct Trickle(Cursor<Vec<u8>>, usize);

    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            (&mut self.0).take(self.1 as u64).read(buffer)
        }
    }

    /// The samples, and then any error.
    fn piped(bytes: &[u8], at_a_time: usize, options: &ReadOptions) -> String {
        let (name, mut all) = (Path::new("pipe"), String::new());
        let mut read = || {
            let input = Box::new(Trickle(Cursor::new(bytes.to_vec()), at_a_time));
            let source = pipe::source(name, input, options.dtype)?;
            let (mut stream, mut chunk) = (Stream::of(name, source, true, options, 1)?, Vec::new());
            loop {
                let has_more = stream.read(&mut chunk);
                all.extend(chunk.iter().map(|value| format!("{} ", value.nearest)));
                if !has_more? {
                    return Ok::<_, Error>(());
                }
            }
        };
        let error = read().err().map(|error| error.to_string());
        all + &error.unwrap_or_default()
    }

    #[test]
    fn a_pipe_reads_alike_however_it_is_cut() {
        let plain = ReadOptions::default;
        let column = |name: &str| ReadOptions { columns: vec![name.into()], ..plain() };
        let dtype = |name: &str| ReadOptions { dtype: name.parse().ok(), ..plain() };
        let scope = b"Source,CH1\nInterval,1e-2\nLength,4\nGain,2\nTIME,CH1\n0,7\n1,8\n2,9\n3,5\n";
        let utf16 = Vec::from_iter(
            "\u{feff}v\r\n7\r\n8\r\n9\r\n5".encode_utf16().flat_map(u16::to_le_bytes),
        );
        let wav = b"RIFF\x2c\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x01\0\0\0\x02\0\0\0\x02\0\x10\0\
                    data\x04\0\0\0\0\x40\0\x20";
        let cases: [(&[u8], _, _); 14] = [
            (b"7\n8\n9\n5\n", plain(), "7 8 9 5 "),
            (b"7 8 9 5\n", plain(), "7 8 9 5 "),
            (b"1 4\n7 8 9 5\n", plain(), "7 8 9 5 "),
            (b"Run 3\r\r\nvolts\r\r\n7\r\r\n8\r\r\n9\r\r\n5\r\r\n", plain(), "7 8 9 5 "),
            (b"7\n\n8\n\n9\n\n5\n", plain(), "7 8 9 5 "),
            (&utf16, plain(), "7 8 9 5 "),
            (scope, column("CH1"), "7 8 9 5 "),
            (b"v,note\n7,\n8,\n9,\"a\nb\"\n5,\"c\nd\"\n6,5\"\n", column("v"), "7 8 9 5 6 "),
            (b"t;v\n0;7\n1;8,5\n2;9\n3;5,5\n", column("v"), "7 8.5 9 5.5 "),
            (b"0\n9.0\n1.0\n2.0\n", plain(), "pipe: line 1"),
            (b"7\n8\n9\n5\nx\n6\n", plain(), "7 8 9 5 pipe: line 5"),
            (b"volts\n7\n8\n9\n5\n", dtype("int16"), "7 8 9 5 "),
            (b"7\0\xff\xff", dtype("int16"), "55 -1 "),
            (wav, dtype("int16"), "0.5 0.25 "),
        ];
        for (bytes, options, start) in cases {
            let whole = piped(bytes, bytes.len(), &options);
            assert!(
                whole == start || start.contains("pipe") && whole.starts_with(start),
                "{whole}"
            );
            for at_a_time in 1..bytes.len() {
                assert_eq!(piped(bytes, at_a_time, &options), whole, "{at_a_time}");
            }
        }
    }
}
