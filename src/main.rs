//! The `sdtw` command.

fn main() -> std::process::ExitCode {
    sdtw::internals::main()
}
