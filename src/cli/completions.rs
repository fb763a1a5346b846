//! `sdtw completions`.

use crate::io::Output;
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // clap_complete panics when a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "sdtw", &mut script);
    Ok(Output::write_whole(None, |out| out.write_all(&script))?)
}
