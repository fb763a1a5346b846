//! Takes the panels of a table through the CPU or a GPU.

use super::Comparison;
use super::gpu::{GpuTable, QUEUES};
use super::lanes::LANES;
use super::table::{Panel, Sink, Sorted, Table, Tuning};
use crate::progress::Meter;
use crate::{Engine, Progress, Result, Signals};

/// Gives sink `i` the cost of signal `i` of `a` against each signal of `b`.
///
/// Without `b`, that is each *other* signal of `a`, and each pair is computed once.
pub fn for_each_pair<S: Sink>(
    engine: &Engine,
    (a, b): (&Signals, Option<&Signals>),
    comparison: Comparison,
    sinks: &mut [S],
    progress: Progress,
) -> Result<()> {
    tuned(engine, (a, b), comparison, Tuning::default(), sinks, progress)
}

pub fn tuned<S: Sink>(
    engine: &Engine,
    (a, b): (&Signals, Option<&Signals>),
    comparison: Comparison,
    tuning: Tuning,
    sinks: &mut [S],
    progress: Progress,
) -> Result<()> {
    let (a, b) = (Sorted::new(a), b.map(Sorted::new));
    // The larger batch fills the lanes better.
    let (shared, lanes) = match &b {
        None => (&a, &a),
        Some(b) if b.count() >= a.count() => (&a, b),
        Some(b) => (b, &a),
    };
    let mut table =
        Table { shared, lanes, is_triangular: b.is_none(), width: LANES, comparison, tuning };
    let gpu = engine.gpu().filter(|_| !table.has_few_long_pairs(engine.threads()));
    table.width = gpu.map_or(LANES, |gpu| gpu.info().target.wave);

    let mut unsorted: Vec<_> = sinks.iter_mut().map(Some).collect();
    let mut sinks: Vec<_> = a.order.iter().filter_map(|&index| unsorted[index].take()).collect();
    let mut deliver = |panel: &Panel, costs: &[f32]| {
        if std::ptr::eq(shared, &a) {
            table.deliver_to_shared(panel, costs, &mut sinks);
        }
        if std::ptr::eq(lanes, &a) {
            table.deliver_to_lanes(panel, costs, &mut sinks);
        }
    };

    let panels = table.panels();
    let largest = panels.iter().map(|panel| table.size(panel)).max().unwrap_or(0);
    let meter = Meter::new(progress, panels.iter().map(|panel| panel.work).sum::<f64>().max(1.0));
    let mut costs = vec![0.0; largest];
    let Some(gpu) = gpu else {
        return engine.install(|| {
            panels.iter().try_for_each(|panel| {
                table.fill(panel, &mut costs, |_| true, &meter)?;
                deliver(panel, &costs);
                Ok(())
            })
        });
    };
    let mut device = engine.install(|| GpuTable::new(gpu, &table, &panels))?;
    let mut waiting = panels.iter().enumerate();
    waiting.by_ref().take(QUEUES).try_for_each(|(index, panel)| device.launch(index, panel))?;
    for (index, panel) in panels.iter().enumerate() {
        device.read(index, &mut costs[..table.size(panel)])?;
        waiting.next().map_or(Ok(()), |(index, next)| device.launch(index, next))?;
        engine.install(|| {
            let is_left_out = |group| table.is_too_ragged_for_a_gpu(group);
            table.fill(panel, &mut costs, is_left_out, &meter).map(|()| deliver(panel, &costs))
        })?;
        meter.add(panel.work as usize)?;
    }
    Ok(())
}
