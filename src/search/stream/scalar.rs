//! The definition of a stream's matches, written to be read. A watcher gives these bytes.

use super::column::Span;
use crate::kernels::sdtw::scalar::{Way, fill};
use crate::search::options::Goal;
use crate::search::scalar::search;
use crate::signals::Samples;

/// The time of a match that only the end of the stream decides.
pub const AT_THE_END: usize = usize::MAX;

/// Each match of `query`, after how many samples it is decided.
pub fn watch(query: Samples, stream: Samples, goal: &Goal, patience: usize) -> Vec<(usize, Span)> {
    let (mut matches, mut floor, mut clock) = (Vec::new(), 0, 0);
    while let Some((time, leader)) =
        next_match(query, stream.part(floor..stream.len()), goal, patience)
    {
        clock = time.saturating_add(floor).max(clock);
        let closed = search(0, query, &[stream.part(floor..floor + leader.start)], goal);
        let mut spans: Vec<_> = closed.iter().map(|it| (it.start, it.end, it.cost)).collect();
        spans.sort_by_key(|&(start, ..)| start);
        spans.push((leader.start, leader.end, goal.scale.to_user(leader.cost) as f32));
        for (start, end, cost) in spans {
            matches.push((clock, Span { start: floor + start, end: floor + end, cost }));
        }
        floor += leader.end;
    }
    matches
}

/// The first path that nothing can beat any more, or that has waited too long, and when that is.
fn next_match(
    query: Samples,
    stream: Samples,
    goal: &Goal,
    patience: usize,
) -> Option<(usize, Span)> {
    let mut columns = vec![Vec::<Way>::new(); stream.len()];
    fill(query, stream, goal.scoring, |_, _| true, |_, j, ways| columns[j].extend(ways));

    let (mut ends, mut leader) = (Vec::new(), None::<Span>);
    for (column, now) in columns.iter().zip(1..) {
        let beats = |path: &Way, leader: Span| path.cost < leader.cost && path.start < leader.end;
        let whole = &column[column.len() - goal.scoring.ways()];
        if whole.cost <= goal.most_cost {
            ends.push(Span { start: whole.start, end: now, cost: whole.cost });
            if leader.is_none_or(|leader| beats(whole, leader)) {
                leader = ends.iter().copied().min_by(|a, b| a.cost.total_cmp(&b.cost));
            }
        }
        if let Some(leader) = leader
            && (!column.iter().any(|open| beats(open, leader)) || now == ends[0].end + patience)
        {
            return Some((now, leader));
        }
    }
    leader.map(|leader| (AT_THE_END, leader))
}
