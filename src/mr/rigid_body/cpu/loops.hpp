// The CPU's inner loops, for one thread. There is one table of them for each instruction set.
#pragma once

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"

namespace sixfold::cpu {

using namespace kernels;

/// Ranges of reflections are multiples of kReflectionBlock.
struct Loops {
  void (*fixed_sums)(const Scene&, const PoseSet& fixed, int begin, int end);
  void (*pack_layer)(const TransformView&, const PackedTable&, int z);
  void (*rotation_columns)(const Scene&, const Rotations&, int begin, int end);
  void (*rotate)(const Rotations&, int first_orientation, int end_orientation);
  void (*targets)(const Scene&, const Translations&, int begin, int end);
  void (*amplitudes)(const Scene&, const Translations&, int slot, int item);
  void (*coefficients)(const Scene&, const Translations&, int slot, int group);
  void (*pick_peaks)(const Translations&, int slot, Shift* shifts);
  Sum (*shifted_llg)(const Scene&, const Translations&, int slot, int group, const Shift&);
  /// Adds the LLG, and the slopes if asked, to `sums`.
  void (*evaluate)(const Scene&, const PoseSet&, bool with_slopes, int begin, int end, Sum* sums);
  void (*update_mates)(const Scene&, const Fits&, int fit);
  void (*advance)(const Scene&, const Fits&, int fit);
};

template <InstructionSet Set>
const Loops& loops_for();

}  // namespace sixfold::cpu
