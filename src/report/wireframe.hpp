// The lines that show density and the atoms in it. Both the page's drawings and the images are made of them.
#pragma once

#include <cstdint>
#include <vector>

#include "sixfold/maps/sites.hpp"
#include "sixfold/report/blob_image.hpp"

namespace sixfold {

constexpr double kDifferenceContour = 3;  ///< In rms deviations, as is the next.
constexpr double kWeightedContour = 1;

using Colour = std::uint32_t;  ///< 0xRRGGBB
constexpr Colour kPositiveColour = 0x3ee67c;
constexpr Colour kNegativeColour = 0xff5470;
constexpr Colour kWeightedColour = 0x4fb0ff;

/// Its coordinates are in Å from the centre: x to the right, y up and z towards the reader.
struct View {
  const gemmi::UnitCell& cell;
  gemmi::Position centre;
  gemmi::Mat33 axes;  ///< As columns.

  gemmi::Fractional in_cell(const gemmi::Vec3& point) const {
    return cell.fractionalize(centre + gemmi::Position(axes.multiply(point)));
  }
};

/// Looks at the broad side of the difference density at `centre`, with its long axis level.
View view_of(const ModelInDensity& scene, const gemmi::Position& centre);

struct Segment {
  gemmi::Vec3 from;
  gemmi::Vec3 to;
};

/// The map on a lattice that is tilted against the view, so that no set of contours is seen edge on.
class Mesh {
 public:
  Mesh(const DensityMap& map, const View& view, double radius, double half_depth);

  /// Marching squares on the three sets of planes. `level` is in rms deviations.
  std::vector<Segment> contours(double level) const;

 private:
  gemmi::Vec3 place_of(std::size_t i) const;
  void cross_square(const std::array<std::size_t, 4>& corners, double level,
                    std::vector<Segment>& lines) const;

  int reach_;
  std::size_t side_;
  std::vector<float> values_;
};

struct ShownAtom {
  Site site;
  gemmi::Vec3 place;
  bool symmetry_mate;
};

/// Those in a box with half these sides, and a margin. The nearest come first.
std::vector<ShownAtom> atoms_in(const ModelInDensity& scene, const View& view, const gemmi::Vec3& half_box);

struct Stick : Segment {
  Colour colour;
};

/// From each atom to the middle of each of its bonds. A lone atom's has no length.
std::vector<Stick> sticks_of(const std::vector<ShownAtom>& atoms);

}  // namespace sixfold
