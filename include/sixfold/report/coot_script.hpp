// Scripts that open a result in Coot.
#pragma once

#include <span>
#include <string>

#include "sixfold/maps/model_fit.hpp"

namespace sixfold {

/// For the files of these names in the script's own folder, wherever that is moved.
std::string coot_script(const std::string& model, const std::string& reflections,
                        std::span<const MapFeature> blobs);

}  // namespace sixfold
