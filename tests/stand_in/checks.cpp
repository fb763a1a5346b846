// Checks every memory access of a kernel, by answering the calls that clang's sanitizers insert.
//
// An access must lie inside one allocation or shared variable. Two threads that touch one place in
// shared memory, one of them writing, need a barrier between them, whatever order they ran in here.
#include <algorithm>
#include <cstring>

#include "device.h"

namespace stand_in {

std::vector<Range> allocations;

bool is_allocated(uintptr_t address, size_t bytes) {
  return std::ranges::any_of(allocations, [=](Range range) { return range.holds(address, bytes); });
}

void scramble(void* start, size_t bytes) {
  for (size_t i = 0; i < bytes / 4; i++) {
    uint32_t noise = (i + 1) * 0x9e3779b9;
    ((uint32_t*)start)[i] = noise >> 30 == 0 ? 0 : noise >> 30 == 1 ? ~0u : noise << 1;
  }
}

namespace {

// Keeps a small overrun of one shared variable from landing in the next.
constexpr size_t SHARED_MARGIN = 4096;
// A wait that never calls `pause_wave` lets others run after this many reads.
constexpr uint64_t VOLATILE_READS_PER_PAUSE = 1 << 12;

enum Kind { READ, WRITE, VOLATILE_READ, VOLATILE_WRITE };

bool comes_before(Access earlier, Access now) {
  if (earlier.block_barriers != now.block_barriers || earlier.thread == now.thread) return true;
  return earlier.wave == now.wave && earlier.wave_barriers != now.wave_barriers;
}

void check_for_race(SharedVariable& variable, size_t offset, size_t bytes, bool writes) {
  Wave& wave = *current->wave;
  Access now = {wave.block->barriers, wave.barriers, (int16_t)current->thread, (int16_t)wave.index};
  for (size_t at = offset; at < offset + bytes; at += bytes < 4 ? 1 : 4) {
    Access &read = variable.reads[at], &write = variable.writes[at];
    if (!comes_before(write, now) || (writes && !comes_before(read, now)))
      fault("race: it %s byte %zu of a shared variable of %zu bytes that another thread %s, with no barrier between",
            writes ? "writes" : "reads", at, variable.range.bytes, comes_before(write, now) ? "read" : "wrote");
    if (writes) write = now;
    else if (comes_before(read, now)) read = now;
    else read.thread = Access::SEVERAL, read.wave = read.wave == now.wave ? now.wave : Access::SEVERAL;
  }
}

void check(const volatile void* pointer, size_t bytes, Kind kind) {
  auto address = (uintptr_t)pointer;
  bool writes = kind == WRITE || kind == VOLATILE_WRITE;
  if (current->stack.holds(address, bytes) || bytes == 0) return;
  static uint64_t volatile_reads;
  if (kind == VOLATILE_READ && ++volatile_reads % VOLATILE_READS_PER_PAUSE == 0) pause();
  progress += writes;
  for (SharedVariable& variable : current->wave->block->shared) {
    if (!variable.range.holds(address, bytes)) continue;
    if (kind == READ || kind == WRITE) check_for_race(variable, address - variable.range.start, bytes, writes);
    return;
  }
  if (is_allocated(address, bytes) || launch->image.holds(address, bytes)) return;
  for (Range range : allocations)
    if (Range{range.start - SHARED_MARGIN, range.bytes + 2 * SHARED_MARGIN}.holds(address, 0))
      fault("out of bounds: it %s %zu bytes at byte %ld of a buffer of %zu", writes ? "writes" : "reads", bytes,
            (long)(address - range.start), range.bytes);
  fault("out of bounds: it %s %zu bytes at %#zx, in no buffer or shared variable", writes ? "writes" : "reads", bytes, address);
}

struct Place {
  const char* file;
  unsigned line;
};

}  // namespace

extern "C" {

#define ON_ACCESS(bytes)                                                                              \
  void __tsan_read##bytes(void* at) { check(at, bytes, READ); }                                       \
  void __tsan_write##bytes(void* at) { check(at, bytes, WRITE); }                                     \
  void __tsan_unaligned_read##bytes(void* at) { check(at, bytes, READ); }                             \
  void __tsan_unaligned_write##bytes(void* at) { check(at, bytes, WRITE); }                           \
  void __tsan_volatile_read##bytes(void* at) { check(at, bytes, VOLATILE_READ); }                     \
  void __tsan_volatile_write##bytes(void* at) { check(at, bytes, VOLATILE_WRITE); }                   \
  void __tsan_unaligned_volatile_read##bytes(void* at) { check(at, bytes, VOLATILE_READ); }           \
  void __tsan_unaligned_volatile_write##bytes(void* at) { check(at, bytes, VOLATILE_WRITE); }
ON_ACCESS(1) ON_ACCESS(2) ON_ACCESS(4) ON_ACCESS(8) ON_ACCESS(16)

void* __tsan_memmove(void* to, const void* from, size_t bytes) {
  check(from, bytes, READ);
  check(to, bytes, WRITE);
  return memmove(to, from, bytes);
}
void* __tsan_memcpy(void* to, const void* from, size_t bytes) { return __tsan_memmove(to, from, bytes); }
void* __tsan_memset(void* to, int byte, size_t bytes) { return check(to, bytes, WRITE), memset(to, byte, bytes); }
void __tsan_init() {}

void __ubsan_handle_out_of_bounds_abort(Place* place, long index) {
  fault("out of bounds: index %ld at %s:%u", index, place->file, place->line);
}
void __ubsan_handle_type_mismatch_v1_abort(Place* place) { fault("misaligned access at %s:%u", place->file, place->line); }
void __ubsan_handle_shift_out_of_bounds_abort(Place* place) { fault("too wide a shift at %s:%u", place->file, place->line); }

// Gives the running block's copy of a `__shared__` variable. `declaration` begins with its size.
void* __emutls_get_address(const size_t* declaration) {
  auto& variables = current->wave->block->shared;
  size_t bytes = *declaration, total = bytes;
  for (SharedVariable& variable : variables) {
    if (variable.declaration == declaration) return (void*)variable.range.start;
    total += variable.range.bytes;
  }
  if (total > MAX_SHARED_BYTES) fault("it uses %zu bytes of shared memory, and a block has %zu", total, MAX_SHARED_BYTES);
  auto storage = std::make_unique_for_overwrite<char[]>(bytes + 2 * SHARED_MARGIN);
  uintptr_t start = ((uintptr_t)storage.get() + SHARED_MARGIN) & -(uintptr_t)256;
  scramble((void*)start, bytes);
  variables.push_back({declaration, {start, bytes}, std::move(storage), std::vector<Access>(bytes), std::vector<Access>(bytes)});
  return (void*)start;
}
}

}  // namespace stand_in
