//! The parts of HIP and hipRTC that `sdtw` calls, loaded at run time.
