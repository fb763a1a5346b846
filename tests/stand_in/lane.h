// What a running kernel asks of the stand-in. It includes nothing, so that kernels compile quickly.
#pragma once

namespace stand_in {

struct Dim3 {
  unsigned x, y, z;
};

// Each kernel is exported as one of these, under its name with the prefix `stand_in_`.
struct Entry {
  void (*run)();
  unsigned max_threads;
};

[[gnu::const]] Dim3 thread_index();
[[gnu::const]] Dim3 block_index();
[[gnu::const]] Dim3 block_size();
[[gnu::const]] Dim3 grid_size();

void read_argument(int index, void* value, unsigned long bytes);

// Waits for the wave, and gives the value that lane `source` offered.
unsigned long long exchange(unsigned long long value, int source);
// Waits for the wave, and gives a bit for each lane whose `vote` was true.
unsigned long long ballot(bool vote);
void wave_barrier();
void block_barrier();
void pause();

}  // namespace stand_in
