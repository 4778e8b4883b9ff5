#include "loop_bodies.hpp"

const sixfold::cpu::Loops* sixfold::cpu::scalar_loops() { return &LoopBodies<float>::kLoops; }
