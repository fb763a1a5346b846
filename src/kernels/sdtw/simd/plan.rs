//! Shares jobs among the CPU's threads, and among the lanes of each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::tile::has_tiles;
use super::{bundle, convoy, pieces};
use crate::engine::CELLS_PER_THREAD;
use crate::kernels::sdtw::{GRAIN, Plan, Sweep, Task, settling_columns};

/// Queries shorter than this count as one class of lengths; longer ones by powers of two.
const SHORTEST_CLASS: usize = 32;
/// Longer queries are as fast in a wavefront as in a bundle, and take less cache there.
const BUNDLED_BELOW: usize = 1024;
/// Cutting the reference is repaid only by this much work for each thread, in plain cells.
const CELLS_PER_PIECE: usize = 4 * CELLS_PER_THREAD;
/// What a thread's share of the reference costs beyond its settling, in columns.
const SHARE_OVERHEAD: usize = 1000;
/// Every piece stores a few columns of every query; this bounds pieces × query samples.
const MOST_STORED_ROWS: usize = 1 << 24;
/// Pieces go side by side in lanes if each is at least this many settling lengths.
const SETTLINGS_PER_LANE: usize = 2;
/// Twice as many do, if each is still this long.
const SETTLINGS_PER_WIDE_LANE: usize = 10;
/// Fewer pieces than this are faster one at a time.
const LEAST_LANES: usize = pieces::SIZE / 2;
/// A plan with pieces in lanes has about this many query samples, to store few columns.
const ROWS_PER_PLAN: usize = 1 << 14;
/// A convoy is worth it if at least this share of its lanes' time goes to its jobs.
const LEAST_CONVOY_SHARE: f64 = 0.45;

/// Shares out `queries` among plans that keep `threads` threads busy.
pub fn plan(task: Task, queries: &[u32], threads: usize) -> Vec<Plan> {
    // Queries within a factor of two in length take comparable time.
    let mut classes = BTreeMap::<u32, Vec<u32>>::new();
    for &query in queries {
        classes.entry(task.rows(query).max(SHORTEST_CLASS).ilog2()).or_default().push(query);
    }
    let mut plans = Vec::new();
    for (class, mut queries) in classes {
        // Neighbours of like length make full bundles.
        queries.sort_by_key(|&query| Reverse(task.rows(query)));
        let usual_length: usize = 3 << class >> 1;
        let lanes = match task.columns / settling_columns(task.rows(queries[0])) {
            _ if has_tiles(task.rule) => 1,
            settlings if settlings < SETTLINGS_PER_LANE * pieces::SIZE => 1,
            settlings if settlings < SETTLINGS_PER_WIDE_LANE * pieces::WIDE_SIZE => pieces::SIZE,
            _ => pieces::WIDE_SIZE,
        };
        let at_once = match lanes {
            1 => queries.len(),
            _ => ROWS_PER_PLAN.div_ceil(usual_length).next_multiple_of(threads),
        };
        plans.extend(queries.chunks(at_once).map(|queries| Plan {
            queries: queries.to_vec(),
            slab: task.columns,
            pieces: lanes * shares(task, [queries.len(), usual_length], lanes, threads),
            rows: 0,
        }));
    }
    plans
}

/// Among how many threads each of `count` queries of about `length` is best shared, if a thread
/// takes `lanes` pieces at once.
fn shares(task: Task, [count, length]: [usize; 2], lanes: usize, threads: usize) -> usize {
    let work = (count * length * task.rule.weight()).saturating_mul(task.columns);
    let (threads, settling) = (threads.min(work / CELLS_PER_PIECE), settling_columns(length));
    let time = |shares: usize| {
        let again = if shares * lanes > 1 { settling * lanes + SHARE_OVERHEAD } else { 0 };
        (count * shares).div_ceil(threads) * (task.columns / shares + again)
    };
    let most_pieces = (MOST_STORED_ROWS / (count * length)).min(task.columns / settling);
    (1..=threads.min(most_pieces / lanes)).min_by_key(|&shares| time(shares)).unwrap_or(1)
}

/// Cuts `sweeps` into those that share the lanes of one thread: a bundle of queries if the rule
/// has tiles, and else pieces of one query.
pub fn groups<'s>(task: Task, sweeps: &'s [Sweep], threads: usize) -> Vec<&'s [Sweep]> {
    if has_tiles(task.rule) {
        let (bundles, singles) = sweeps.split_at(bundled(task, sweeps, threads));
        return bundles.chunks(bundle::SIZE).chain(singles.chunks(1)).collect();
    }
    let are_alike = |a: &Sweep, b: &Sweep| {
        (a.query, a.columns.len()) == (b.query, b.columns.len())
            && a.columns.len().is_multiple_of(GRAIN)
    };
    let size = if sweeps.len() > pieces::SIZE * threads { pieces::WIDE_SIZE } else { pieces::SIZE };
    let groups = sweeps.chunk_by(are_alike).flat_map(|alike| alike.chunks(size));
    groups
        .flat_map(|group| group.chunks(if group.len() < LEAST_LANES { 1 } else { size }))
        .collect()
}

/// How many of the first sweeps go in bundles: as many as give each thread the same number.
fn bundled(task: Task, sweeps: &[Sweep], threads: usize) -> usize {
    let suits = |sweep: &Sweep| {
        task.rows(sweep.query) < BUNDLED_BELOW
            && sweep.columns == sweeps[0].columns
            && sweep.column_out.is_some() == sweeps[0].column_out.is_some()
    };
    if sweeps.len() < bundle::SIZE || !sweeps.iter().all(suits) {
        return 0;
    }
    sweeps.len() - sweeps.len() % (bundle::SIZE * threads)
}

/// Reorders `jobs`, whose rows and columns `size` gives, and cuts them into convoys and single ones.
/// A job in a convoy has at most `most_cells`.
pub fn convoys<J>(
    mut jobs: &mut [J],
    size: impl Fn(&J) -> (usize, usize) + Copy,
    most_cells: usize,
    threads: usize,
) -> Vec<&mut [J]> {
    if most_cells == 0 || jobs.len() < convoy::SIZE * threads / 2 {
        return jobs.chunks_mut(1).collect();
    }
    jobs.sort_unstable_by_key(|job| Reverse(size(job)));
    let mut groups = Vec::new();
    while let Some((rows, width)) = jobs.first().map(size) {
        let alike = jobs.iter().take(convoy::SIZE).map(size).take_while(|size| size.0 == rows);
        let (count, columns) = alike.fold((0, 0), |sums, size| (sums.0 + 1, sums.1 + size.1));
        let pays = rows < BUNDLED_BELOW
            && rows * width <= most_cells
            && columns as f64 >= LEAST_CONVOY_SHARE * (convoy::SIZE * width) as f64;
        groups.extend(jobs.split_off_mut(..if pays { count } else { 1 }));
    }
    groups
}
