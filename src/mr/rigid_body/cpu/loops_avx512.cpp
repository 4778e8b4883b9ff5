#include "loop_bodies.hpp"

#ifdef __AVX512F__
#include "sixfold/compute/lanes.hpp"

const sixfold::cpu::Loops* sixfold::cpu::avx512_loops() { return &LoopBodies<HWY_NAMESPACE::Floats>::kLoops; }
#else
const sixfold::cpu::Loops* sixfold::cpu::avx512_loops() { return nullptr; }
#endif
