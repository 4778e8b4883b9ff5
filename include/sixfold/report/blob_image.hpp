// Pictures of a model in its density, as image files.
#pragma once

#include <string>

#include "sixfold/maps/model_fit.hpp"

namespace sixfold {

struct ModelInDensity {
  const gemmi::Structure& model;
  const gemmi::UnitCell& cell;
  const gemmi::SpaceGroup& group;
  const DensityMap& difference;
  const DensityMap* weighted = nullptr;  ///< Not drawn if null.
};

struct Result;
/// Of its best model, which must have maps.
ModelInDensity model_in_density(const Result& result);

enum class ImageFormat { Png, Jpeg };

struct ImageStyle {
  ImageFormat format = ImageFormat::Png;
  int width = 1000;  ///< In pixels. The height is three quarters of it.
  int quality = 90;  ///< Of a JPEG.
  bool white = false;
  int view = 0;  ///< 0 faces the blob's broad side; 1 and 2 are at right angles to it and to each other.
};

/// The bytes of an image file, 16 Å across.
std::string blob_image(const ModelInDensity& scene, const gemmi::Position& centre, const ImageStyle& style);

}  // namespace sixfold
