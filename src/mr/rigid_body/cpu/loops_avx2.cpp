#include "loop_bodies.hpp"

#ifdef __AVX2__
#include "sixfold/compute/lanes.hpp"

const sixfold::cpu::Loops* sixfold::cpu::avx2_loops() { return &LoopBodies<HWY_NAMESPACE::Floats>::kLoops; }
#else
const sixfold::cpu::Loops* sixfold::cpu::avx2_loops() { return nullptr; }
#endif
