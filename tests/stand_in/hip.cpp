// The stand-in for libamdhip64: HIP's host calls, with AMD's limits. scripts/with-stand-in lists
// its settings. Work is done at once; as on a GPU, a kernel's fault shows at the next wait.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <string>

#include "code_object.h"
#include "device.h"

using namespace stand_in;

namespace {

#define ERRORS(X) \
  X(hipSuccess, 0) X(hipErrorInvalidValue, 1) X(hipErrorOutOfMemory, 2) X(hipErrorInvalidConfiguration, 9) \
  X(hipErrorNoDevice, 100) X(hipErrorInvalidDevice, 101) X(hipErrorInvalidImage, 200) X(hipErrorNoBinaryForGpu, 209) \
  X(hipErrorInvalidHandle, 400) X(hipErrorNotFound, 500) X(hipErrorLaunchFailure, 719)
#define NUMBERED(name, number) name = number,
enum Error { ERRORS(NUMBERED) };

constexpr int ATTRIBUTE_L2_CACHE_SIZE = 19, ATTRIBUTE_MULTIPROCESSOR_COUNT = 63;
constexpr unsigned MAX_THREADS = 1024, BLOCKS_PER_COMPUTE_UNIT = 2;
// Unused address space around each allocation, so that an overrun lands in no other.
constexpr size_t MARGIN = 16 << 20;
constexpr size_t MOST_BYTES_SCRAMBLED = 16 << 20;

struct Stream {
  int device;
  Error fault = hipSuccess;
};

struct Function {
  std::string name;
  const Entry* entry;
  Range image;
};

struct Module {
  int file;
  void* library;
  std::list<Function> functions;
};

struct Event {
  Stream* stream = nullptr;
  std::chrono::steady_clock::time_point time;
};

std::mutex device_lock;
size_t bytes_in_use;
thread_local int selected_device;

uint64_t setting(const std::string& name, uint64_t fallback) {
  const char* value = getenv(("SDTW_STAND_IN_" + name).c_str());
  return value ? strtoull(value, nullptr, 10) : fallback;
}

std::string arch() { return getenv("SDTW_STAND_IN_ARCH") ?: ""; }
unsigned wave_width() { return arch().starts_with("gfx9") ? 64 : 32; }
unsigned compute_units(int device) { return setting("COMPUTE_UNITS_" + std::to_string(device), setting("COMPUTE_UNITS", 4)); }
size_t memory() { return setting("MEMORY", 4ull << 30); }

// How many of `count` devices a list of their numbers leaves. It ends at one that does not exist.
int visible(int count, const char* list) {
  if (!list || !*list) return count;
  int kept = 0;
  for (char* rest = (char*)list; *rest && strtol(rest, &rest, 10) < count; rest += *rest != 0) kept++;
  return kept;
}

// Without the script's settings there is no device, so nobody ends up here by accident.
int device_count() {
  int count = visible(arch().empty() ? 0 : setting("DEVICES", 1), getenv("ROCR_VISIBLE_DEVICES"));
  return visible(count, getenv("HIP_VISIBLE_DEVICES") ?: getenv("CUDA_VISIBLE_DEVICES"));
}

// Lays out `hipDeviceProp_t` by the offsets that AMD's headers give.
Error properties(char* out, int device, size_t size, size_t memory_at, size_t arch_at) {
  if (device < 0 || device >= device_count()) return hipErrorInvalidDevice;
  memset(out, 0, size);
  sprintf(out, "CPU stand-in %d, for tests only", device);
  *(size_t*)(out + memory_at) = memory();
  strcpy(out + arch_at, (arch() + (wave_width() == 64 ? ":sramecc+:xnack-" : "")).c_str());
  return hipSuccess;
}

// Stricter than HIP, so that a thread which forgets to select its device is found out.
bool is_usable(Stream* stream) { return stream && stream->device == selected_device; }

template <class Work> Error on_range(const void* start, size_t bytes, Stream* stream, Work work) {
  std::lock_guard lock(device_lock);
  if (!is_usable(stream)) return hipErrorInvalidHandle;
  if (!is_allocated((uintptr_t)start, bytes)) return hipErrorInvalidValue;
  work();
  return hipSuccess;
}

Range image_of(void* library) {
  link_map* map;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  auto* header = (const ElfW(Ehdr)*)map->l_addr;
  auto* segments = (const ElfW(Phdr)*)(map->l_addr + header->e_phoff);
  Range image = {map->l_addr};
  for (int i = 0; i < header->e_phnum; i++) image.bytes = std::max<size_t>(image.bytes, segments[i].p_vaddr + segments[i].p_memsz);
  return image;
}

}  // namespace

extern "C" {

Error hipInit(unsigned flags) { return flags ? hipErrorInvalidValue : device_count() ? hipSuccess : hipErrorNoDevice; }
Error hipGetDeviceCount(int* count) { return (*count = device_count()) ? hipSuccess : hipErrorNoDevice; }

Error hipGetDevice(int* device) { return *device = selected_device, hipSuccess; }

Error hipSetDevice(int device) {
  if (device < 0 || device >= device_count()) return hipErrorInvalidDevice;
  return selected_device = device, hipSuccess;
}

const char* hipGetErrorName(Error error) {
  if (error == hipErrorLaunchFailure && last_fault[0]) return last_fault;
#define NAMED(name, number) if (error == name) return #name;
  ERRORS(NAMED)
  return "hipErrorUnknown";
}

Error hipGetDeviceProperties(char* out, int device) { return properties(out, device, 792, 256, 396); }
#if ROCM_MAJOR >= 6
Error hipGetDevicePropertiesR0600(char* out, int device) { return properties(out, device, 1472, 288, 1160); }
#endif
Error hipRuntimeGetVersion(int* version) { return *version = ROCM_MAJOR * 10'000'000, hipSuccess; }

Error hipDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute == ATTRIBUTE_L2_CACHE_SIZE) return *value = 8 << 20, hipSuccess;
  if (attribute == ATTRIBUTE_MULTIPROCESSOR_COUNT) return *value = compute_units(device), hipSuccess;
  return hipErrorInvalidValue;
}

Error hipMalloc(void** address, size_t bytes) {
  std::lock_guard lock(device_lock);
  static uint64_t count;
  if (++count == setting("FAIL_ALLOCATION", 0) || bytes > memory() - bytes_in_use) return hipErrorOutOfMemory;
  void* region = mmap(nullptr, bytes + 2 * MARGIN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (region == MAP_FAILED) return hipErrorOutOfMemory;
  *address = (char*)region + MARGIN;
  scramble(*address, std::min(bytes, MOST_BYTES_SCRAMBLED));
  allocations.push_back({(uintptr_t)*address, bytes});
  bytes_in_use += bytes;
  return hipSuccess;
}

Error hipFree(void* address) {
  std::lock_guard lock(device_lock);
  auto found = std::ranges::find(allocations, (uintptr_t)address, &Range::start);
  if (found == allocations.end()) fputs("stand-in: hipFree of an address that is not allocated\n", stderr), abort();
  munmap((char*)address - MARGIN, found->bytes + 2 * MARGIN);
  bytes_in_use -= found->bytes;
  allocations.erase(found);
  return hipSuccess;
}

Error hipHostMalloc(void** address, size_t bytes, unsigned) { return posix_memalign(address, 4096, bytes) ? hipErrorOutOfMemory : hipSuccess; }
Error hipHostFree(void* address) { return free(address), hipSuccess; }

Error hipMemcpyHtoDAsync(void* to, void* from, size_t bytes, Stream* stream) {
  return on_range(to, bytes, stream, [=] { memcpy(to, from, bytes); });
}

Error hipMemcpyDtoHAsync(void* to, void* from, size_t bytes, Stream* stream) {
  return on_range(from, bytes, stream, [=] { memcpy(to, from, bytes); });
}

Error hipMemcpyDtoDAsync(void* to, void* from, size_t bytes, Stream* stream) {
  if (Error error = on_range(from, bytes, stream, [] {})) return error;
  return hipMemcpyHtoDAsync(to, from, bytes, stream);
}

Error hipMemsetD32Async(void* to, int word, size_t words, Stream* stream) {
  if ((uintptr_t)to % 4) return hipErrorInvalidValue;
  return on_range(to, words * 4, stream, [=] { std::fill_n((int*)to, words, word); });
}

Error hipStreamCreateWithFlags(Stream** stream, unsigned) { return *stream = new Stream{selected_device}, hipSuccess; }
Error hipStreamDestroy(Stream* stream) { return delete stream, hipSuccess; }

Error hipStreamSynchronize(Stream* stream) {
  std::lock_guard lock(device_lock);
  return is_usable(stream) ? stream->fault : hipErrorInvalidHandle;
}

Error hipEventCreateWithFlags(Event** event, unsigned) { return *event = new Event, hipSuccess; }
Error hipEventRecord(Event* event, Stream* stream) { return *event = {stream, std::chrono::steady_clock::now()}, hipSuccess; }
Error hipEventSynchronize(Event* event) { return hipStreamSynchronize(event->stream); }
Error hipEventDestroy(Event* event) { return delete event, hipSuccess; }

Error hipEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  if (!start->stream || !end->stream) return hipErrorInvalidHandle;
  return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), hipSuccess;
}

Error hipModuleLoadData(Module** module, const CodeObject* code) {
  if (arch() != code->arch) return hipErrorNoBinaryForGpu;
  // The file stays open, because the loader tells libraries apart by their paths.
  int file = memfd_create("kernel", MFD_CLOEXEC);
  if (write(file, code + 1, code->bytes) != (ssize_t)code->bytes) return hipErrorInvalidImage;
  // Deep binding, or libgcc would answer for `__shared__` variables in place of checks.cpp.
  void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_DEEPBIND);
  if (!library) return fprintf(stderr, "stand-in: %s\n", dlerror()), hipErrorInvalidImage;
  return *module = new Module{file, library}, hipSuccess;
}

Error hipModuleUnload(Module* module) { return dlclose(module->library), close(module->file), delete module, hipSuccess; }

Error hipModuleGetFunction(Function** function, Module* module, const char* name) {
  auto* entry = (const Entry*)dlsym(module->library, (std::string("stand_in_") + name).c_str());
  if (!entry) return hipErrorNotFound;
  return *function = &module->functions.emplace_back(Function{name, entry, image_of(module->library)}), hipSuccess;
}

Error hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function*, int, size_t) {
  return *blocks = BLOCKS_PER_COMPUTE_UNIT, hipSuccess;
}

Error hipModuleLaunchKernel(Function* function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threads_y,
                            unsigned threads_z, unsigned dynamic_shared_bytes, Stream* stream, void** arguments, void** extra) {
  std::lock_guard lock(device_lock);
  static uint64_t count;
  if (!is_usable(stream)) return hipErrorInvalidHandle;
  if (threads_y != 1 || threads_z != 1 || dynamic_shared_bytes || extra) return hipErrorInvalidValue;
  if (!x || !y || !z || !threads || threads > MAX_THREADS) return hipErrorInvalidConfiguration;
  // AMD counts a grid in threads, in 32 bits. Its y and z have the 16 bits that HIP reports.
  if ((uint64_t)x * threads > UINT32_MAX || y > UINT16_MAX || z > UINT16_MAX) return hipErrorInvalidConfiguration;
  if (threads > function->entry->max_threads || ++count == setting("FAIL_LAUNCH", 0)) return hipErrorLaunchFailure;
  Launch launch = {function->name.c_str(), function->entry, function->image, arguments, {x, y, z}, threads,
                   wave_width(), compute_units(selected_device) * BLOCKS_PER_COMPUTE_UNIT, setting("SEED", 0) + count};
  if (!stream->fault && !run(launch)) stream->fault = hipErrorLaunchFailure;
  return hipSuccess;
}
}
