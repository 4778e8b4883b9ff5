// The record of one step of a search, for reports.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace sixfold {

struct RotationPeak {
  std::array<double, 4> quaternion{};  ///< w, x, y, z; from the input model's frame.
  double score = 0;
  double z = 0;
};

struct TranslationPeak {
  std::array<double, 4> quaternion{};
  std::array<double, 3> centre_frac{};
  std::string space_group;
  double llg = 0;
};

/// The search for one copy.
struct SearchStep {
  std::string model;
  std::string depth;
  double d_min = 0;
  std::size_t reflections = 0;
  std::size_t orientations_translated = 0;
  std::vector<std::array<float, 4>> orientations;  ///< Quaternions; empty if there was no rotation function.
  std::vector<float> orientation_scores;
  std::vector<RotationPeak> rotation_peaks;        ///< Best first.
  std::vector<TranslationPeak> translation_peaks;  ///< Best first.
};

}  // namespace sixfold
