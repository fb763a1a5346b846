//! Writes matches as TSV or JSON. The reports of all shards, joined in order, are the whole report.

use std::io::{self, Write};
use std::ops::Range;

use super::as_cell;
use crate::io::push_float;
use crate::{Match, Shard};

#[derive(Clone, Copy)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Format {
    Tsv,
    Json,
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
            for (step, [i, j]) in path.iter().flatten().enumerate() {
                write!(line, "{}{i}:{j}", if step == 0 { '\t' } else { ',' })?;
            }
            if self.has_references {
                write!(line, "\t{reference}")?;
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    /// One element for each query, matched or not, so that a shard knows where commas go.
    fn write_json(&self, names: Names, out: &mut dyn Write) -> io::Result<()> {
        if self.shard.is_first() {
            out.write_all(b"[")?;
        }
        let mut matches = self.matches.iter().peekable();
        let mut line = Vec::new();
        for query in self.queries.clone() {
            line.clear();
            write!(line, "{}\n{{\"query\":{query}", if query == 0 { "" } else { "," })?;
            if let Some(names) = names {
                line.extend(b",\"name\":");
                serde_json::to_writer(&mut line, &names[query - self.queries.start])?;
            }
            line.extend(b",\"matches\":[");
            while let Some(found) = matches.next_if(|found| found.query == query) {
                let Match { rank, start, end, path, reference, .. } = found;
                let comma = if *rank == 1 { "" } else { "," };
                write!(line, "{comma}{{\"rank\":{rank},\"start\":{start},\"end\":{end},\"cost\":")?;
                push_cost(&mut line, found);
                if let Some(path) = path {
                    line.extend(b",\"path\":");
                    serde_json::to_writer(&mut line, path)?;
                }
                if self.has_references {
                    write!(line, ",\"reference\":{reference}")?;
                }
                line.push(b'}');
            }
            line.extend(b"]}");
            out.write_all(&line)?;
        }
        if self.shard.is_last() {
            out.write_all(b"\n]\n")?;
        }
        Ok(())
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

type Names<'a> = Option<&'a [String]>;

/// Whether float32 cannot hold the cost.
pub(crate) fn has_wide_cost(found: &Match) -> bool {
    f64::from(found.cost) != found.wide_cost
}

/// Appends the cost with the fewest digits that read back exactly.
pub(super) fn push_cost(line: &mut Vec<u8>, found: &Match) {
    match has_wide_cost(found) {
        true => line.extend(format!("{:e}", found.wide_cost).bytes()),
        false => push_float(line, found.cost),
    }
}
