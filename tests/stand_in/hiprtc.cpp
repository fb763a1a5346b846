// The stand-in for libhiprtc and libamd_comgr: compiles HIP source for the CPU.
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "code_object.h"

namespace {

enum Result { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
  std::string source, log, code;
};

const char* const TARGETS[] = {
    "amdgcn-amd-amdhsa--gfx906",  "amdgcn-amd-amdhsa--gfx908",  "amdgcn-amd-amdhsa--gfx90a",  "amdgcn-amd-amdhsa--gfx942",
    "amdgcn-amd-amdhsa--gfx950",  "amdgcn-amd-amdhsa--gfx1030", "amdgcn-amd-amdhsa--gfx1100", "amdgcn-amd-amdhsa--gfx1201",
};

std::string read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string shell_word(const std::string& word) {
  std::string result = "'";
  for (char letter : word) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

}  // namespace

extern "C" {

int amd_comgr_get_isa_count(size_t* count) { return *count = std::size(TARGETS), SUCCESS; }
int amd_comgr_get_isa_name(size_t index, const char** name) { return *name = TARGETS[index], SUCCESS; }

const char* hiprtcGetErrorString(int result) {
  return result == INVALID_OPTION ? "HIPRTC_ERROR_INVALID_OPTION" : "HIPRTC_ERROR_COMPILATION";
}

int hiprtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
  return *program = new Program{source}, SUCCESS;
}

int hiprtcCompileProgram(Program* program, int count, const char** options) {
  CodeObject header = {};
  bool contracts = true;
  for (int i = 0; i < count; i++) {
    sscanf(options[i], "--offload-arch=%15[a-z0-9]", header.arch);
    contracts &= strcmp(options[i], "-ffp-contract=off") != 0;
  }
  // The real compiler would fuse operations where this one does not, and hide a difference.
  if (!header.arch[0] || contracts) return INVALID_OPTION;

  std::string folder = std::filesystem::temp_directory_path() / "sdtw-stand-in-XXXXXX";
  if (!mkdtemp(folder.data())) return COMPILATION;
  std::ofstream(folder + "/kernel.hip") << program->source;
  std::string command = "\"$ROCM_PATH\"/compile " + shell_word(folder) + " " + header.arch + " 2>" + shell_word(folder + "/log");
  bool failed = system(command.c_str()) != 0;
  program->log = read(folder + "/log");
  std::string object = read(folder + "/kernel.so");
  header.bytes = object.size();
  program->code = std::string((char*)&header, sizeof header) + object;
  std::filesystem::remove_all(folder);
  return failed ? COMPILATION : SUCCESS;
}

int hiprtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size(), SUCCESS; }
int hiprtcGetProgramLog(Program* program, char* log) { return program->log.copy(log, std::string::npos), SUCCESS; }
int hiprtcGetCodeSize(Program* program, size_t* size) { return *size = program->code.size(), SUCCESS; }
int hiprtcGetCode(Program* program, char* code) { return program->code.copy(code, std::string::npos), SUCCESS; }
int hiprtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }
}
