#include "sixfold/mr/rigid_body/solution.hpp"

#include <algorithm>

namespace sixfold {

int Solution::copies_of(int body) const {
  return static_cast<int>(
      std::ranges::count(copies, body, [](const ModelCopy& copy) { return copy.pose.body; }));
}

std::vector<Pose> Solution::whole_poses() const {
  std::vector<Pose> whole;
  whole.reserve(copies.size());
  for (const ModelCopy& copy : copies) whole.push_back(copy.pose);
  return whole;
}

std::vector<Pose> Solution::poses() const {
  std::vector<Pose> scored;
  for (const ModelCopy& copy : copies) {
    if (copy.parts.empty()) scored.push_back(copy.pose);
    scored.insert(scored.end(), copy.parts.begin(), copy.parts.end());
  }
  return scored;
}

void Solution::set_poses(const std::vector<Pose>& poses) {
  auto next = poses.begin();
  for (ModelCopy& copy : copies) {
    if (copy.parts.empty()) copy.pose = *next++;
    for (Pose& part : copy.parts) part = *next++;
  }
}

}  // namespace sixfold
