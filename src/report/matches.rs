//! Writes matches as TSV or JSON. The reports of all shards, joined in order, are the whole report.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use super::as_cell;
use crate::io::push_float;
use crate::{Match, Shard};

#[derive(Clone, Copy)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Format {
    Tsv,
    Json,
}

impl Format {
    /// The one that the name of an output asks for.
    pub fn of_file(path: Option<&Path>) -> Self {
        let extension = path.and_then(Path::extension);
        let is_json = extension.is_some_and(|found| found.eq_ignore_ascii_case("json"));
        if is_json { Self::Json } else { Self::Tsv }
    }
}

/// What one shard of a search found.
pub(crate) struct Found {
    pub shard: Shard,
    /// The shard's queries, numbered as in the whole batch.
    pub queries: Range<usize>,
    /// Ordered by query and then by rank. Queries are numbered as in the whole batch.
    pub matches: Vec<Match>,
    pub has_paths: bool,
    /// Whether there are several references, so that each match says which one it is in.
    pub has_references: bool,
}

impl Found {
    /// `names` has one for each of the shard's queries.
    pub fn write(&self, format: Format, names: Names, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Tsv => self.write_tsv(names, out),
            Format::Json => self.write_json(names, out),
        }
    }

    fn write_tsv(&self, names: Names, out: &mut dyn Write) -> io::Result<()> {
        if self.shard.is_first() {
            let name = if names.is_some() { "\tname" } else { "" };
            let path = if self.has_paths { "\tpath" } else { "" };
            let reference = if self.has_references { "\treference" } else { "" };
            writeln!(out, "query\trank\tstart\tend\tcost{name}{path}{reference}")?;
        }
        let mut line = Vec::new();
        for found @ Match { query, rank, start, end, path, reference, .. } in &self.matches {
            line.clear();
            write!(line, "{query}\t{rank}\t{start}\t{end}\t")?;
            push_cost(&mut line, found);
            if let Some(names) = names {
                write!(line, "\t{}", as_cell(&names[query - self.queries.start]))?;
            }
            push_path(&mut line, path.as_deref())?;
            if self.has_references {
                write!(line, "\t{reference}")?;
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    fn write_json(&self, names: Names, out: &mut dyn Write) -> io::Result<()> {
        let mut matches = self.matches.iter().peekable();
        write_queries(self.shard, self.queries.clone(), names, out, |query, line| {
            line.extend(b",\"matches\":[");
            while let Some(found) = matches.next_if(|found| found.query == query) {
                let Match { rank, start, end, path, reference, .. } = found;
                let comma = if *rank == 1 { "" } else { "," };
                write!(line, "{comma}{{\"rank\":{rank},\"start\":{start},\"end\":{end},\"cost\":")?;
                push_cost(line, found);
                push_field(line, "path", path.as_ref())?;
                push_field(line, "reference", self.has_references.then_some(reference))?;
                line.push(b'}');
            }
            line.write_all(b"]")
        })
    }
}

/// The TSV of matches that are reported as they come.
pub(crate) struct StreamTable<'a> {
    /// One for each query.
    pub names: Names<'a>,
}

impl StreamTable<'_> {
    pub fn header(&self) -> String {
        format!("query\tstart\tend\tcost{}\n", if self.names.is_some() { "\tname" } else { "" })
    }

    pub fn rows(&self, matches: &[Match]) -> Vec<u8> {
        let mut rows = Vec::new();
        for found @ Match { query, start, end, .. } in matches {
            rows.extend(format!("{query}\t{start}\t{end}\t").bytes());
            push_cost(&mut rows, found);
            if let Some(names) = self.names {
                rows.extend(format!("\t{}", as_cell(&names[*query])).bytes());
            }
            rows.push(b'\n');
        }
        rows
    }
}

/// Writes a shard's part of a JSON array. Each query has an element, with results or without, so
/// that a shard knows where commas go. `fields` appends those after the query's number and name.
pub(super) fn write_queries(
    shard: Shard,
    queries: Range<usize>,
    names: Names,
    out: &mut dyn Write,
    mut fields: impl FnMut(usize, &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    if shard.is_first() {
        out.write_all(b"[")?;
    }
    let mut line = Vec::new();
    for (index, query) in queries.enumerate() {
        line.clear();
        write!(line, "{}\n{{\"query\":{query}", if query == 0 { "" } else { "," })?;
        push_field(&mut line, "name", names.map(|names| &names[index]))?;
        fields(query, &mut line)?;
        line.push(b'}');
        out.write_all(&line)?;
    }
    if shard.is_last() {
        out.write_all(b"\n]\n")?;
    }
    Ok(())
}

/// Appends a further field to a JSON object, if it has a value.
pub(super) fn push_field(
    line: &mut Vec<u8>,
    name: &str,
    value: Option<impl serde::Serialize>,
) -> io::Result<()> {
    let Some(value) = value else { return Ok(()) };
    write!(line, ",\"{name}\":")?;
    Ok(serde_json::to_writer(line, &value)?)
}

/// Appends a further cell to a line of TSV, if there is a path.
pub(super) fn push_path(line: &mut Vec<u8>, path: Option<&[[usize; 2]]>) -> io::Result<()> {
    let mut steps = path.unwrap_or_default().iter().enumerate();
    steps.try_for_each(|(step, [i, j])| {
        write!(line, "{}{i}:{j}", if step == 0 { '\t' } else { ',' })
    })
}

type Names<'a> = Option<&'a [String]>;

/// Appends the cost with the fewest digits that read back exactly.
pub(super) fn push_cost(line: &mut Vec<u8>, found: &Match) {
    push_either_cost(line, found.cost, found.wide_cost);
}

/// Appends `cost`, or `wide_cost` if they differ.
pub(super) fn push_either_cost(line: &mut Vec<u8>, cost: f32, wide_cost: f64) {
    match f64::from(cost) == wide_cost {
        true => push_float(line, cost),
        false => line.extend(format!("{wide_cost:e}").bytes()),
    }
}
