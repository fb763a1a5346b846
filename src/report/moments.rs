//! The table of means and sigmas that `sdtw normalize` prints.

use std::io::{self, Write};

use super::as_cell;
use crate::kernels::normalize::Moments;

/// `moments` has an entry for each channel of each signal, and so has `names`.
pub(crate) fn write(
    out: &mut dyn Write,
    moments: &[Moments],
    channels: usize,
    names: Option<&[String]>,
) -> io::Result<()> {
    let name_heading = if names.is_some() { "\tname" } else { "" };
    let channel_heading = if channels > 1 { "\tchannel" } else { "" };
    writeln!(out, "signal\tmu\tsigma{name_heading}{channel_heading}")?;
    for (index, Moments { mu, sigma }) in moments.iter().enumerate() {
        write!(out, "{}\t{mu:?}\t{sigma:?}", index / channels)?;
        if let Some(names) = names {
            write!(out, "\t{}", as_cell(&names[index]))?;
        }
        if channels > 1 {
            write!(out, "\t{}", index % channels)?;
        }
        writeln!(out)?;
    }
    out.flush()
}
