//! Embeds every file of `hip/` in the binary.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hip");
    let mut names = Vec::new();
    for entry in fs::read_dir("hip")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".hip") || name.ends_with(".h") {
            names.push(name);
        }
    }
    names.sort();
    let mut table = String::from("&[\n");
    for name in names {
        writeln!(
            table,
            r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hip/{name}"))),"#
        )?;
    }
    table.push(']');
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("hip_sources.rs"), table)?;
    Ok(())
}
