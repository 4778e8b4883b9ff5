// The page's charts and pictures, as inline SVG. Each is empty where the result has nothing to show.
#pragma once

#include <string>
#include <vector>

#include "sixfold/job/refined_model.hpp"

namespace sixfold {

std::string proof_chart(const Proof& proof);
std::string null_chart(const NullDistribution& null);
std::string r_chart(const std::vector<RShell>& shells);
std::string cycle_chart(const std::vector<RefinementCycle>& cycles);
std::string wilson_chart(const std::vector<WilsonShell>& shells);
std::string rotation_chart(const SearchStep& step);
std::string translation_chart(const SearchStep& step);

/// The model among its symmetry mates, seen along cell axis 0, 1 or 2.
std::string packing_picture(const Result& result, int axis);

/// One blob with the atoms around it, in the same view of both maps.
struct BlobPictures {
  std::string difference;
  std::string weighted;
};
BlobPictures blob_pictures(const Result& result, const gemmi::Position& centre);

}  // namespace sixfold
