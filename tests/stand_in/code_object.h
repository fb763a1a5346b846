// What the stand-in's compiler hands to its runtime: this header, then a shared object.
#pragma once

#include <cstddef>

struct CodeObject {
  char arch[16];
  size_t bytes;
};
