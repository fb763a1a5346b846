//! The table of means and sigmas that `sdtw normalize` prints.

use std::io::{self, Write};

use super::as_cell;
use crate::io::Input;
use crate::kernels::normalize::Moments;

/// `moments` has an entry for each channel of each signal of `input`.
pub(crate) fn write(out: &mut dyn Write, moments: &[Moments], input: &Input) -> io::Result<()> {
    let channels = input.signals.channels();
    let has_channels = channels > 1 || input.form.channel_names.is_some();
    let name_heading = if input.names.is_some() { "\tname" } else { "" };
    let channel_heading = if has_channels { "\tchannel" } else { "" };
    writeln!(out, "signal\tmu\tsigma{name_heading}{channel_heading}")?;
    for (index, Moments { mu, sigma }) in moments.iter().enumerate() {
        let (signal, channel) = (index / channels, index % channels);
        write!(out, "{signal}\t{mu:?}\t{sigma:?}")?;
        if let Some(names) = &input.names {
            write!(out, "\t{}", as_cell(&names[signal]))?;
        }
        match &input.form.channel_names {
            Some(names) => write!(out, "\t{}", as_cell(&names[channel]))?,
            None if has_channels => write!(out, "\t{channel}")?,
            None => {}
        }
        writeln!(out)?;
    }
    out.flush()
}
