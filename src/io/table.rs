//! Named columns of finite float32, for commands whose input is no signal.

use std::path::{Path, PathBuf};

use super::text::{Blocks, Text};
use crate::io::layout::{find_name, list};
use crate::io::source::{Source, display_name};
use crate::io::{BlankLines, ReadOptions};
use crate::{Error, Result};

/// Named columns of numbers from a CSV or TSV file, all of one length.
#[derive(Clone, Debug)]
pub struct Table {
    path: PathBuf,
    header: Vec<String>,
    columns: Vec<(String, Vec<f32>)>,
}

impl Table {
    /// Reads those of the `wanted` columns that the file has, whatever the case of their names.
    /// Its other columns may hold anything.
    pub fn read(path: &Path, wanted: &[&str]) -> Result<Self> {
        let columns = wanted.iter().map(|&name| name.into()).collect();
        let blank_lines = Some(BlankLines::Skip);
        let options = ReadOptions { columns, blank_lines, ..ReadOptions::default() };
        let blocks = Blocks::open(Source::open(path, None)?)?;
        let mut text = Text::open(blocks, &options)?;
        let (name, header) = (display_name(path), text.head.names.clone());
        let (mut names, mut picked) = (Vec::new(), Vec::new());
        for wanted in &options.columns {
            if let Some(index) = find_name(name, &header, wanted)? {
                names.push(wanted.clone());
                picked.push(index);
            }
        }
        if picked.is_empty() {
            let cause = format!("it needs a header with names from: {}", wanted.join(", "));
            return Err(Error::in_file(name, cause));
        }
        let (numbers, _) = text.columns(&picked)?;
        let place = |at: usize| {
            format!(
                "row {} under the header, {:?}",
                at / picked.len() + 1,
                names[at % picked.len()]
            )
        };
        let values = numbers.into_finite(place).map_err(|cause| Error::in_file(name, cause))?;
        let column = |at: usize| values.iter().skip(at).step_by(picked.len()).copied().collect();
        let columns = names.into_iter().enumerate().map(|(at, name)| (name, column(at))).collect();
        Ok(Self { path: name.to_owned(), header, columns })
    }

    /// How many rows of numbers there are.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, values)| values.len())
    }

    /// A wanted column, if the file has it. Every value is finite.
    pub fn get(&self, name: &str) -> Option<&[f32]> {
        self.columns.iter().find(|(other, _)| other == name).map(|(_, values)| values.as_slice())
    }

    /// A wanted column, or an error that names the file and the columns that it has.
    pub fn column(&self, name: &str) -> Result<&[f32]> {
        self.get(name).ok_or_else(|| {
            Error::in_file(&self.path, format!("no column {name:?}; it has {}", list(&self.header)))
        })
    }
}
