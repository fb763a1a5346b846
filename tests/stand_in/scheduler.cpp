// Runs a grid on one CPU thread. Each lane is a fiber that runs until it needs its wave or block;
// the waves of all resident blocks take turns of random order and length, from a fixed seed.
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <random>

#include "device.h"

namespace stand_in {

const Launch* launch;
Lane* current;
uint64_t progress;
char last_fault[1024];

namespace {

constexpr uint64_t LONGEST_TURN = 64;
constexpr uint64_t PAUSES_BEFORE_DEADLOCK = 1000;
// What a lane reads from a lane that does not exist or has returned.
constexpr uint64_t GARBAGE = 0xdeadbeefdeadbeef;
// A `source` that asks for a ballot.
constexpr int EVERY_LANE = -1;

jmp_buf to_scheduler, on_fault;
std::vector<Lane*> idle_lanes;

// `swapcontext` would make a system call at every switch, so it only starts a fiber.
void suspend(Lane::State state) {
  current->state = state;
  if (!_setjmp(current->resume)) _longjmp(to_scheduler, 1);
}

[[gnu::noinline]] void resume(Lane* lane) {
  current = lane;
  if (!_setjmp(to_scheduler)) _longjmp(lane->resume, 1);
}

void run_kernels_forever() {
  for (;;) {
    suspend(Lane::DONE);
    launch->entry->run();
  }
}

[[gnu::noinline]] void add_idle_lane() {
  static size_t count;
  void* stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) abort();
  idle_lanes.push_back(current = new Lane{.stack = {(uintptr_t)stack, STACK_BYTES}});
  ucontext_t start;
  getcontext(&start);
  // Stacks that all end on a page boundary would compete for the same lines of the CPU's cache.
  start.uc_stack = {.ss_sp = stack, .ss_size = STACK_BYTES - count++ % 64 * 320};
  makecontext(&start, run_kernels_forever, 0);
  if (!_setjmp(to_scheduler)) setcontext(&start);
}

void deliver_exchanges(Wave& wave) {
  uint64_t votes = 0;
  for (size_t i = 0; i < wave.lanes.size(); i++) {
    Lane* lane = wave.lanes[i];
    if (lane->state == Lane::DONE) lane->offered = GARBAGE;
    else votes |= (lane->offered & 1) << i;
  }
  for (Lane* lane : wave.lanes) {
    if (lane->source == EVERY_LANE) lane->received = votes;
    else lane->received = (size_t)lane->source < wave.lanes.size() ? wave.lanes[lane->source]->offered : GARBAGE;
  }
}

void release(Wave& wave) {
  wave.at_block_barrier = false;
  for (Lane* lane : wave.lanes)
    if (lane->state != Lane::DONE) lane->state = Lane::RUNNABLE;
}

// Runs each lane to its next stop, and gives the one that they share; RUNNABLE if any has paused.
Lane::State step(Wave& wave, bool backwards) {
  size_t count = wave.lanes.size();
  for (size_t i = 0; i < count; i++) {
    Lane* lane = wave.lanes[backwards ? count - 1 - i : i];
    if (lane->state == Lane::RUNNABLE) resume(lane);
  }
  unsigned stops = 0;
  for (Lane* lane : wave.lanes) stops |= 1 << lane->state;
  if (stops != 1 << Lane::DONE) stops &= ~(1 << Lane::DONE);
  auto first = Lane::State(__builtin_ctz(stops));
  if (first != Lane::RUNNABLE && stops != 1u << first) fault("the lanes of its wave wait at different shuffles or barriers");
  return first;
}

class Grid {
 public:
  void run() {
    for (dispatch(); !waves.empty(); dispatch()) {
      Wave& wave = *waves[random() % waves.size()];
      if (!wave.at_block_barrier) take_turn(wave);
    }
  }

 private:
  std::mt19937_64 random{launch->seed};
  std::list<Block> blocks;
  std::vector<Wave*> waves;
  uint64_t dispatched = 0;

  void dispatch() {
    auto [x, y, z] = launch->grid;
    for (; blocks.size() < launch->resident_blocks && dispatched / x / y < z; dispatched++) {
      unsigned width = launch->wave_width, wave_count = (launch->threads + width - 1) / width;
      Dim3 index = {unsigned(dispatched % x), unsigned(dispatched / x % y), unsigned(dispatched / x / y)};
      Block& block = blocks.emplace_back(Block{.index = index, .live_waves = wave_count});
      for (unsigned i = 0; i < wave_count; i++) block.waves.push_back({&block, i});
      for (Wave& wave : block.waves) waves.push_back(&wave);
      for (unsigned thread = 0; thread < launch->threads; thread++) {
        if (idle_lanes.empty()) add_idle_lane();
        Lane* lane = idle_lanes.back();
        idle_lanes.pop_back();
        lane->state = Lane::RUNNABLE, lane->thread = thread, lane->wave = &block.waves[thread / width];
        lane->wave->lanes.push_back(lane);
      }
    }
  }

  void take_turn(Wave& wave) {
    for (uint64_t steps = 1 + random() % LONGEST_TURN; steps > 0; steps--) {
      switch (step(wave, random() & 1)) {
        case Lane::AT_EXCHANGE:
          deliver_exchanges(wave);
          break;
        case Lane::AT_WAVE_BARRIER:
          wave.barriers++;
          break;
        case Lane::RUNNABLE:
          return note_pause(wave);
        case Lane::AT_BLOCK_BARRIER:
          wave.at_block_barrier = true;
          wave.block->waiting_waves++;
          return pass_barrier_if_full(*wave.block);
        case Lane::DONE:
          return retire(wave);
      }
      release(wave);
    }
  }

  void pass_barrier_if_full(Block& block) {
    if (block.waiting_waves < block.live_waves) return;
    block.waiting_waves = 0;
    block.barriers++;
    for (Wave& wave : block.waves) release(wave);
  }

  void retire(Wave& wave) {
    progress++;
    idle_lanes.insert(idle_lanes.end(), wave.lanes.begin(), wave.lanes.end());
    wave.lanes.clear();
    std::erase(waves, &wave);
    Block* block = wave.block;
    if (--block->live_waves > 0) pass_barrier_if_full(*block);
    else blocks.remove_if([=](const Block& other) { return &other == block; });
  }

  void note_pause(Wave& wave) {
    if (wave.progress_seen != progress) wave.progress_seen = progress, wave.pauses = 0;
    wave.pauses++;
    auto is_stuck = [](Wave* wave) {
      return wave->at_block_barrier || (wave->progress_seen == progress && wave->pauses >= PAUSES_BEFORE_DEADLOCK);
    };
    if (is_stuck(&wave) && std::ranges::all_of(waves, is_stuck)) fault("deadlock: every resident wave waits for another");
  }
};

}  // namespace

bool run(const Launch& what) {
  launch = &what;
  auto grid = std::make_unique<Grid>();
  // The lanes that a fault interrupts are abandoned.
  if (_setjmp(on_fault)) return false;
  grid->run();
  return true;
}

void fault(const char* format, ...) {
  char message[512];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  auto [x, y, z] = block_index();
  snprintf(last_fault, sizeof last_fault, "hipErrorLaunchFailure: kernel %s, block (%u, %u, %u), thread %u: %s", launch->name, x, y, z,
           current->thread, message);
  _longjmp(on_fault, 1);
}

Dim3 thread_index() { return {current->thread, 0, 0}; }
Dim3 block_index() { return current->wave->block->index; }
Dim3 block_size() { return {launch->threads, 1, 1}; }
Dim3 grid_size() { return launch->grid; }

void read_argument(int index, void* value, unsigned long bytes) { memcpy(value, launch->arguments[index], bytes); }

unsigned long long exchange(unsigned long long value, int source) {
  current->offered = value;
  current->source = source;
  suspend(Lane::AT_EXCHANGE);
  return current->received;
}

unsigned long long ballot(bool vote) { return exchange(vote, EVERY_LANE); }
void wave_barrier() { suspend(Lane::AT_WAVE_BARRIER); }
void block_barrier() { suspend(Lane::AT_BLOCK_BARRIER); }
void pause() { suspend(Lane::RUNNABLE); }

}  // namespace stand_in
