// Does nothing. A compiler that builds it, with platform.h, is taken to work.

KERNEL(WAVE) probe() {}
