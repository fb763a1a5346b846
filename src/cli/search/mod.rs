//! `sdtw search`.

mod input;

pub use input::InputArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    anyhow::bail!("not implemented: {:?}", args.input.options())
}
