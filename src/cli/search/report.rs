//! Writes matches as TSV or JSON. The reports of all shards, joined in order, are the whole report.

use std::io::{self, Write};

use crate::io::{Part, push_float};
use crate::{Match, Shard};

use crate::cli::common::as_cell;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Tsv,
    Json,
}

pub struct Report<'a> {
    pub shard: Shard,
    pub part: &'a Part,
    /// Their query numbers count from the part's first.
    pub matches: &'a [Match],
    pub has_paths: bool,
}

impl Report<'_> {
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Tsv => self.write_tsv(out),
            Format::Json => self.write_json(out),
        }
    }

    fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.shard.is_first() {
            let name = if self.part.names.is_some() { "\tname" } else { "" };
            let path = if self.has_paths { "\tpath" } else { "" };
            writeln!(out, "query\trank\tstart\tend\tcost{name}{path}")?;
        }
        let mut line = Vec::new();
        for Match { query, rank, start, end, cost, path, .. } in self.matches {
            line.clear();
            write!(line, "{}\t{rank}\t{start}\t{end}\t", self.part.first + query)?;
            push_float(&mut line, *cost);
            if let Some(names) = &self.part.names {
                write!(line, "\t{}", as_cell(&names[*query]))?;
            }
            for (step, [i, j]) in path.iter().flatten().enumerate() {
                write!(line, "{}{i}:{j}", if step == 0 { '\t' } else { ',' })?;
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    /// One element for each query, matched or not, so that a shard knows where commas go.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.shard.is_first() {
            out.write_all(b"[")?;
        }
        let mut matches = self.matches.iter().peekable();
        let mut line = Vec::new();
        for query in 0..self.part.signals.as_ref().map_or(0, |signals| signals.count()) {
            let number = self.part.first + query;
            line.clear();
            write!(line, "{}\n{{\"query\":{number}", if number == 0 { "" } else { "," })?;
            if let Some(names) = &self.part.names {
                line.extend(b",\"name\":");
                serde_json::to_writer(&mut line, &names[query])?;
            }
            line.extend(b",\"matches\":[");
            while let Some(found) = matches.next_if(|found| found.query == query) {
                let Match { rank, start, end, cost, path, .. } = found;
                let comma = if *rank == 1 { "" } else { "," };
                write!(line, "{comma}{{\"rank\":{rank},\"start\":{start},\"end\":{end},\"cost\":")?;
                push_float(&mut line, *cost);
                if let Some(path) = path {
                    line.extend(b",\"path\":");
                    serde_json::to_writer(&mut line, path)?;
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
