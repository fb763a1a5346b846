// The simulated device, as the parts of the stand-in's runtime see it.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "lane.h"

#pragma GCC visibility push(hidden)
namespace stand_in {

constexpr size_t MAX_SHARED_BYTES = 64 << 10;
constexpr size_t STACK_BYTES = 128 << 10;

struct Range {
  uintptr_t start = 0;
  size_t bytes = 0;
  bool holds(uintptr_t address, size_t length) const { return address - start <= bytes && length <= bytes - (address - start); }
};

// Who touched a place in shared memory last, and after how many barriers.
struct Access {
  static constexpr int16_t SEVERAL = -1;
  uint32_t block_barriers = 0, wave_barriers = 0;
  int16_t thread = 0, wave = 0;
};

struct SharedVariable {
  const void* declaration;
  Range range;
  std::unique_ptr<char[]> storage;
  std::vector<Access> reads, writes;
};

struct Block;
struct Wave;

// One GPU thread, run as a fiber.
struct Lane {
  enum State { RUNNABLE, AT_EXCHANGE, AT_WAVE_BARRIER, AT_BLOCK_BARRIER, DONE } state;
  Wave* wave;
  unsigned thread;
  int source;
  uint64_t offered, received;
  Range stack;
  jmp_buf resume;
};

struct Wave {
  Block* block;
  unsigned index;
  std::vector<Lane*> lanes;
  uint32_t barriers = 0;
  bool at_block_barrier = false;
  // How often it has paused since the device's progress count was `progress_seen`.
  uint64_t pauses = 0, progress_seen = 0;
};

struct Block {
  Dim3 index;
  std::vector<Wave> waves;
  unsigned live_waves, waiting_waves = 0;
  // Counts from 1, so that an untouched `Access` lies before everything.
  uint32_t barriers = 1;
  std::vector<SharedVariable> shared;
};

struct Launch {
  const char* name;
  const Entry* entry;
  // The loaded code, which holds its constants.
  Range image;
  void** arguments;
  Dim3 grid;
  unsigned threads, wave_width, resident_blocks;
  uint64_t seed;
};

// scheduler.cpp
extern const Launch* launch;
extern Lane* current;
// Counts the writes that could end another wave's wait.
extern uint64_t progress;
// Stands in for the name of the error, so that the program under test reports it.
extern char last_fault[1024];
// Runs a whole grid, and gives false after a fault.
bool run(const Launch& launch);
[[noreturn, gnu::format(printf, 1, 2)]] void fault(const char* format, ...);

// checks.cpp
extern std::vector<Range> allocations;
bool is_allocated(uintptr_t address, size_t bytes);
// Fills new memory with a mix of zeros, NaNs and noise, since a GPU does not clear it.
void scramble(void* start, size_t bytes);

}  // namespace stand_in
#pragma GCC visibility pop
