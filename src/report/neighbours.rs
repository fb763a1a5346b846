//! Writes nearest neighbours as TSV or JSON, in the manner of a search's matches.

use std::io::{self, Write};
use std::ops::Range;

use super::as_cell;
use super::matches::{Format, push_either_cost, push_field, push_path, write_queries};
use crate::Shard;
use crate::distance::Neighbour;

/// What one shard found.
pub(crate) struct Neighbours {
    pub shard: Shard,
    /// The shard's signals of A.
    pub queries: Range<usize>,
    /// Ordered by query and then by rank.
    pub found: Vec<Neighbour>,
    pub has_paths: bool,
}

/// A name for each signal of the whole of A, and one for each that can be a neighbour.
type Names<'a> = [Option<&'a [String]>; 2];

const NAME_FIELDS: [&str; 2] = ["name", "neighbour_name"];

impl Neighbours {
    pub fn write(&self, format: Format, names: Names, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Tsv => self.write_tsv(names, out),
            Format::Json => self.write_json(names, out),
        }
    }

    fn write_tsv(&self, names: Names, out: &mut dyn Write) -> io::Result<()> {
        if self.shard.is_first() {
            let mut fields = vec!["query", "rank", "neighbour", "cost"];
            fields.extend(
                names.iter().zip(NAME_FIELDS).filter_map(|(own, field)| own.and(Some(field))),
            );
            fields.extend(self.has_paths.then_some("path"));
            writeln!(out, "{}", fields.join("\t"))?;
        }
        let mut line = Vec::new();
        for &Neighbour { query, rank, neighbour, cost, wide_cost, ref path } in &self.found {
            line.clear();
            write!(line, "{query}\t{rank}\t{neighbour}\t")?;
            push_either_cost(&mut line, cost, wide_cost);
            for (names, index) in names.iter().zip([query, neighbour]) {
                names.iter().try_for_each(|names| write!(line, "\t{}", as_cell(&names[index])))?;
            }
            push_path(&mut line, path.as_deref())?;
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    fn write_json(
        &self,
        [of_queries, of_neighbours]: Names,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut found = self.found.iter().peekable();
        let own_names = of_queries.map(|names| &names[self.queries.clone()]);
        write_queries(self.shard, self.queries.clone(), own_names, out, |query, line| {
            line.extend(b",\"neighbours\":[");
            while let Some(it) = found.next_if(|it| it.query == query) {
                let comma = if it.rank == 1 { "" } else { "," };
                write!(
                    line,
                    "{comma}{{\"rank\":{},\"neighbour\":{},\"cost\":",
                    it.rank, it.neighbour
                )?;
                push_either_cost(line, it.cost, it.wide_cost);
                push_field(line, "name", of_neighbours.map(|names| &names[it.neighbour]))?;
                push_field(line, "path", it.path.as_ref())?;
                line.push(b'}');
            }
            line.write_all(b"]")
        })
    }
}
