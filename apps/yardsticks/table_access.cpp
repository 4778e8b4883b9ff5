#include "sixfold/compute/launch.hpp"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"
#include "staged_rotation.hpp"

namespace sixfold {

void RotateBy::operator()(Stream& stream, const kernels::Rotations& work) const {
  if (access == TableAccess::Direct) return launch(stream, kernels::Rotate{work}, work.count);
  launch(stream, StagedRotation{work, access}, work.count);
}

void StagedRotation::on_cpu(CpuStream& stream, int count) const {
  kernels::Rotate{work}.on_cpu(stream, count);
}

}  // namespace sixfold
