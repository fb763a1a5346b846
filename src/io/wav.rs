//! WAV audio, as a table with a column for each channel.

use std::io::{BufReader, Read};
use std::path::Path;

use hound::{SampleFormat, WavReader};

use super::array::Array;
use super::layout::ambiguous;
use super::numbers::Numbers;
use super::{ChannelAxis, Layout, ReadOptions};
use crate::{Error, Result};

/// Full scale is 1, so that files of different bit depths can be compared.
pub(super) fn read<'a>(
    name: &'a Path,
    file: impl Read,
    options: &ReadOptions,
) -> Result<Array<'a>> {
    let refuse = |cause| match cause {
        hound::Error::Unsupported
        | hound::Error::TooWide
        | hound::Error::FormatError("bits per sample is not 32") => Error::in_file(
            name,
            "this WAV file holds neither PCM nor float32; convert it, as with `sox IN -b 16 OUT.wav`",
        ),
        cause => {
            Error::in_file(name, format_args!("the WAV file is truncated or damaged: {cause}"))
        }
    };
    let mut wav = WavReader::new(BufReader::with_capacity(1 << 16, file)).map_err(refuse)?;
    let (spec, frames) = (wav.spec(), wav.duration() as usize);
    let channels = usize::from(spec.channels);
    let is_settled = options.channels.is_some()
        || !options.columns.is_empty()
        || options.layout == Some(Layout::Columns);
    if frames == 0 {
        return Err(Error::in_file(name, "the WAV file has no samples"));
    } else if channels > 1 && !is_settled {
        return Err(ambiguous(name, &format!("the WAV file has {channels} channels, as columns")));
    }
    let step = 0.5f64.powi(i32::from(spec.bits_per_sample) - 1);
    let (mut numbers, mut run) = (Numbers::default(), Vec::new());
    while numbers.len() < frames * channels {
        const RUN: usize = 1 << 14;
        run.clear();
        match spec.sample_format {
            SampleFormat::Float => {
                wav.samples::<f32>().take(RUN).try_for_each(|it| it.map(|it| run.push(it.into())))
            }
            SampleFormat::Int => wav
                .samples::<i32>()
                .take(RUN)
                .try_for_each(|it| it.map(|it| run.push(f64::from(it) * step))),
        }
        .map_err(refuse)?;
        numbers.append(&run, &[]).map_err(|cause| Error::in_file(name, cause))?;
    }
    let mut array = Array::of_numbers(name, numbers, &[frames, channels][..channels.min(2)]);
    if options.channels == Some(ChannelAxis::Rows) {
        // That was said of another file, as this one knows its channels.
        array.reverse_axes();
    }
    Ok(array)
}
