// The costs of some shared signals against groups of WAVE signals. A block is one wave.

#include "pairs.h"

struct Signal {
  u64 first;  // Of a shared signal: its first quad. Of a lane's: its group's first float.
  int length;
  int band;  // That of a pair in which it is the longer.
};

// Writes `costs` as [group][shared signal][lane]. `edges` has `edge_quads` for each lane of each block.
//
// A group whose signals have no length is left out. So is, for shared signal s, a group that ends at
// or before signal `skipped + s * skipped_each`.
KERNEL(WAVE) TWO_WAVES
pair_costs(float* costs, const Signal* shared, const Quad* shared_samples, u32 shared_count,
           const Signal* lanes, const float* lane_samples, u32 group_count, u32 skipped, u32 skipped_each,
           int channels, float penalty, Quad* edges, u64 edge_quads, u32* taken) {
  const int lane = lane_index();
  for (u32 task; (task = take_task(taken)) < group_count * shared_count;) {
    const u32 group = task / shared_count, index = task % shared_count;
    const Signal other = shared[index], own = lanes[u64(group) * WAVE + lane];
    const int longest = wave_max(own.length);
    if (longest == 0 || (group + 1) * WAVE <= skipped + index * skipped_each) continue;

    Problem pair;
    pair.own = lane_samples + own.first + lane;
    pair.shared = shared_samples + other.first;
    pair.edge = edges + blockIdx.x * edge_quads * WAVE + lane;
    pair.rows = (longest + LOW_STRIP - 1) / LOW_STRIP * LOW_STRIP;
    pair.length = own.length;
    pair.columns = same_in_all_lanes(other.length);
    pair.channels = CHANNELS ? CHANNELS : channels;
    pair.band = max(own.band, other.band);
    pair.penalty = penalty;
    costs[u64(task) * WAVE + lane] = global_cost<false>(pair, 0);
  }
}
