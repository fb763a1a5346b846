//! Finds the reads that an earlier file holds too, as when a folder keeps a file and its conversion.

use std::collections::HashSet;
use std::iter;

use rayon::prelude::*;

use super::files::SignalFile;
use super::{Record, open};

/// Is shown the files one by one, in order.
///
/// Every shard must skip the same reads, so it has to list all the files before its own. That is
/// done only where copies are likely: if the formats differ, or two files begin with the same read.
pub struct Finder {
    earlier: Option<HashSet<String>>,
}

impl Finder {
    pub fn new(files: &[SignalFile]) -> Self {
        let begin_alike = || {
            let first_id = |file| records(file).next().and_then(id);
            let ids: Vec<String> = files.par_iter().filter_map(first_id).collect();
            HashSet::<&String>::from_iter(&ids).len() < ids.len()
        };
        let are_likely = files.len() > 1
            && (files.iter().any(|file| file.format != files[0].format) || begin_alike());
        Self { earlier: are_likely.then(HashSet::new) }
    }

    /// The numbers of the records of `file` that were in the files before it.
    pub fn in_next(&mut self, file: &SignalFile) -> HashSet<u64> {
        const AT_ONCE: usize = 256;
        let Some(earlier) = &mut self.earlier else { return HashSet::new() };
        let (mut records, mut ids) = (records(file).peekable(), Vec::new());
        while records.peek().is_some() {
            let some: Vec<Record> = records.by_ref().take(AT_ONCE).collect();
            ids.par_extend(
                some.into_par_iter().filter_map(|record| Some((record.number, id(record)?))),
            );
        }
        let copies = ids.iter().filter(|(_, id)| earlier.contains(id));
        let copies = copies.map(|&(number, _)| number).collect();
        earlier.extend(ids.into_iter().map(|(_, id)| id));
        copies
    }
}

/// The records up to any damage, which is reported when they are read for good.
fn records(file: &SignalFile) -> impl Iterator<Item = Record> {
    let mut source = open(file).ok();
    iter::from_fn(move || source.as_mut()?.next(&(0..file.size)).ok()?).fuse()
}

fn id(record: Record) -> Option<String> {
    record.id.or_else(|| Some((record.decode)().ok()?.id))
}
