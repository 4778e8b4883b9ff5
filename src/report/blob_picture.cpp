// A wire mesh of the density at a blob, over sticks for the atoms around it.
#include <algorithm>
#include <map>

#include <fmt/compile.h>
#include <gemmi/eig3.hpp>
#include <gemmi/grid.hpp>

#include "pictures.hpp"
#include "sixfold/maps/sites.hpp"
#include "sixfold/report/html.hpp"

namespace sixfold {
namespace {

// Half the width, height and depth of what is shown, in Å, and the picture's units in an Å.
constexpr double kHalfWidth = 10;
constexpr double kHalfHeight = 7;
constexpr double kHalfDepth = 4.5;
constexpr double kScale = 48;
constexpr double kMeshStep = 0.55;
constexpr std::size_t kLabels = 4;

double interpolate(const DensityMap& map, const gemmi::Fractional& position) {
  std::array<std::array<std::size_t, 2>, 3> offsets{};
  std::array<double, 3> shares{};
  std::size_t stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double x = position.at(axis) * map.size[axis];
    const int below = static_cast<int>(std::floor(x));
    shares[axis] = x - below;
    offsets[axis] = {gemmi::modulo(below, map.size[axis]) * stride,
                     gemmi::modulo(below + 1, map.size[axis]) * stride};
    stride *= map.size[axis];
  }
  const auto along_u = [&](int v, int w) {
    const float* row = &map.values[offsets[1][v] + offsets[2][w]];
    return gemmi::lerp_(row[offsets[0][0]], row[offsets[0][1]], shares[0]);
  };
  const auto along_v = [&](int w) { return gemmi::lerp_(along_u(0, w), along_u(1, w), shares[1]); };
  return gemmi::lerp_(along_v(0), along_v(1), shares[2]);
}

/// Its coordinates are in Å from the blob: x to the right, y up and z towards the reader.
struct View {
  const gemmi::UnitCell& cell;
  gemmi::Position centre;
  gemmi::Mat33 axes;  ///< As columns.

  gemmi::Fractional in_cell(const gemmi::Vec3& point) const {
    return cell.fractionalize(centre + gemmi::Position(axes.multiply(point)));
  }
};

/// Looks at the blob's broad side, with its long axis level.
View view_of(const Result& result, const MapFeature& blob) {
  constexpr int kReach = 5;
  const DensityMap& map = best_fit(result)->difference_map;
  View view{result.dataset.data.cell, blob.position, {}};
  gemmi::SMat33<double> spread{};
  for (int x = -kReach; x <= kReach; ++x) {
    for (int y = -kReach; y <= kReach; ++y) {
      for (int z = -kReach; z <= kReach; ++z) {
        const double nearness =
            1 / gemmi::sq(4.0 + x * x + y * y + z * z);  // Other blobs should count for little.
        if (interpolate(map, view.in_cell(gemmi::Vec3(x, y, z))) > kDifferenceContour * map.rms)
          spread = spread + gemmi::SMat33<int>{x * x, y * y, z * z, x * y, x * z, y * z}.scaled(nearness);
      }
    }
  }
  double lengths[3];
  const gemmi::Mat33 directions = gemmi::eigen_decomposition(spread, lengths);
  std::array order{0, 1, 2};
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return lengths[i]; });
  const gemmi::Vec3 right = directions.column_copy(order[0]);
  const gemmi::Vec3 up = directions.column_copy(order[1]);
  view.axes = gemmi::Mat33::from_columns(right, up, right.cross(up));
  return view;
}

void append_line(std::string& path, const gemmi::Vec3& from, const gemmi::Vec3& to) {
  const auto units = [](double x) { return gemmi::iround(kScale * x); };
  fmt::format_to(std::back_inserter(path), FMT_COMPILE("M{} {}l{} {}"), units(from.x), units(-from.y),
                 units(to.x) - units(from.x), units(from.y) - units(to.y));
}

/// The map on a lattice that is tilted against the view, so that no set of contours is seen edge on.
class Mesh {
 public:
  Mesh(const DensityMap& map, const View& view, double radius, double half_depth)
      : reach_(radius / kMeshStep + 1), side_(2 * reach_ + 1), values_(side_ * side_ * side_, NAN) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const gemmi::Vec3 point = place_of(i);
      if (point.length_sq() < radius * radius && std::fabs(point.z) < half_depth)
        values_[i] = interpolate(map, view.in_cell(point)) / map.rms;
    }
  }

  /// Marching squares on the three sets of planes. The far half is drawn fainter.
  std::string contours(double level, const char* colour) const {
    std::array<std::string, 2> paths;
    const std::array<std::size_t, 3> strides{1, side_, side_ * side_};
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (std::isnan(values_[i])) continue;  // So is the whole rim, which keeps the indices in range.
      for (int axis = 0; axis < 3; ++axis) {
        const std::size_t a = strides[axis];
        const std::size_t b = strides[(axis + 1) % 3];
        cross_square({i, i + a, i + a + b, i + b}, level, paths);
      }
    }
    return fmt::format(R"(<g class="mesh" stroke="{}"><path opacity=".45" d="{}"/><path d="{}"/></g>)",
                       colour, paths[0], paths[1]);
  }

 private:
  gemmi::Vec3 place_of(std::size_t i) const {
    static const gemmi::Mat33 tilt(0.866, 0, 0.5, 0.211, 0.906, -0.366, -0.453, 0.423, 0.785);
    const int row = i / side_;
    const int side = side_;
    return kMeshStep * tilt.multiply(gemmi::Vec3(static_cast<int>(i % side_) - reach_, row % side - reach_,
                                                 static_cast<int>(row / side) - reach_));
  }

  void cross_square(const std::array<std::size_t, 4>& corners, double level,
                    std::array<std::string, 2>& paths) const {
    if (std::isnan(values_[corners[1]] + values_[corners[2]] + values_[corners[3]])) return;
    std::optional<gemmi::Vec3> start;
    for (int edge = 0; edge < 4; ++edge) {
      const std::size_t from = corners[edge];
      const std::size_t to = corners[(edge + 1) % 4];
      if ((values_[from] > level) == (values_[to] > level)) continue;
      const double share = (level - values_[from]) / (values_[to] - values_[from]);
      const gemmi::Vec3 point = (1 - share) * place_of(from) + share * place_of(to);
      if (start) append_line(paths[point.z > 0 ? 1 : 0], *start, point);
      start = start ? std::nullopt : std::optional(point);
    }
  }

  int reach_;
  std::size_t side_;
  std::vector<float> values_;
};

struct ShownAtom {
  Site site;
  gemmi::Vec3 place;
  bool symmetry_mate;
};

/// The nearest first.
std::vector<ShownAtom> atoms_in(const View& view, const Result& result) {
  const std::vector<Site> sites = list_sites(*best_model(result), view.cell);
  const gemmi::Fractional centre = view.cell.fractionalize(view.centre);
  std::vector<ShownAtom> atoms;
  for (const gemmi::FTransform& op : symmetry_transforms(result.dataset.data.space_group->operations())) {
    for (const Site& site : sites) {
      const gemmi::Vec3 offset = shortest_offset(view.cell, op.apply(site.position) - centre);
      const gemmi::Vec3 place = view.axes.left_multiply(offset);
      if (std::fabs(place.z) > kHalfDepth || std::fabs(place.x) > kHalfWidth + 2 ||
          std::fabs(place.y) > kHalfHeight + 2)
        continue;
      if (!site.atom->is_hydrogen())
        atoms.push_back({site, place, site.atom->pos.dist(view.centre + gemmi::Position(offset)) > 0.1});
    }
  }
  std::ranges::stable_sort(atoms, {}, [](const ShownAtom& atom) { return atom.place.length_sq(); });
  return atoms;
}

std::string_view colour_of(const ShownAtom& shown) {
  switch (shown.site.atom->element.elem) {
    case gemmi::El::C:
      return shown.symmetry_mate ? "#9aa3b2" : "#e6cf7a";
    case gemmi::El::N:
      return "#7d9bff";
    case gemmi::El::O:
      return "#ff6f61";
    case gemmi::El::S:
      return "#fff23d";
    default:
      return "#ff9f45";
  }
}

bool are_bonded(const ShownAtom& a, const ShownAtom& b) {
  const double longest = a.site.atom->element.covalent_r() + b.site.atom->element.covalent_r() + 0.35;
  return &a != &b && a.place.dist_sq(b.place) < longest * longest && a.symmetry_mate == b.symmetry_mate &&
         gemmi::is_same_conformer(a.site.atom->altloc, b.site.atom->altloc);
}

std::string draw_sticks(const std::vector<ShownAtom>& atoms) {
  std::map<std::string_view, std::string> paths;
  for (const ShownAtom& atom : atoms) {
    std::string& path = paths[colour_of(atom)];
    for (const ShownAtom& other : atoms)
      if (are_bonded(atom, other)) append_line(path, atom.place, (atom.place + other.place) / 2);
    if (atom.site.residue->atoms.size() > 1) continue;
    for (const gemmi::Vec3 arm : {gemmi::Vec3(0.2, 0, 0), gemmi::Vec3(0, 0.2, 0)})
      append_line(path, atom.place - arm, atom.place + arm);
  }
  std::string svg;
  for (const auto& [colour, path] : paths)
    svg += fmt::format(R"(<path class="sticks" stroke="{}" d="{}"/>)", colour, path);
  return svg;
}

/// Names the nearest residues, where the names do not collide with each other or hide the blob.
std::string draw_labels(const std::vector<ShownAtom>& atoms) {
  std::vector<const ShownAtom*> named;
  std::string svg;
  for (const ShownAtom& atom : atoms) {
    const gemmi::Vec3& place = atom.place;
    const auto collides = [&](const ShownAtom* other) {
      return other->site.residue == atom.site.residue ||
             (std::fabs(other->place.x - place.x) < 4.5 && std::fabs(other->place.y - place.y) < 1.2);
    };
    const bool in_sight = std::hypot(place.x, place.y) > 3.5 && std::fabs(place.x) < kHalfWidth - 2 &&
                          std::fabs(place.y) < kHalfHeight - 1;
    if (named.size() == kLabels || !in_sight || atom.site.residue->is_water() ||
        std::ranges::any_of(named, collides))
      continue;
    named.push_back(&atom);
    svg += fmt::format(R"(<text x="{:.0f}" y="{:.0f}">{}</text>)", kScale * place.x, -kScale * place.y - 10,
                       escape_html(residue_name(atom.site)));
  }
  return svg;
}

}  // namespace

BlobPictures blob_pictures(const Result& result, const MapFeature& blob) {
  const View view = view_of(result, blob);
  const std::vector<ShownAtom> atoms = atoms_in(view, result);
  const std::string sticks = draw_sticks(atoms);
  const std::string labels = draw_labels(atoms);
  const auto picture = [&](const char* name, const std::string& mesh) {
    return fmt::format(
        R"(<svg class="density" viewBox="{} {} {} {}" role="img" aria-label="{} density at the blob">{}{}{}</svg>)",
        -kScale * kHalfWidth, -kScale * kHalfHeight, 2 * kScale * kHalfWidth, 2 * kScale * kHalfHeight, name,
        sticks, mesh, labels);
  };
  const Mesh difference(best_fit(result)->difference_map, view, kHalfWidth - 1, kHalfDepth);
  const Mesh weighted(best_fit(result)->weighted_map, view, kHalfHeight, kHalfDepth / 2);
  return {picture("Difference", difference.contours(-kDifferenceContour, "#ff5470") +
                                    difference.contours(kDifferenceContour, "#3ee67c")),
          picture("Weighted", weighted.contours(kWeightedContour, "#4fb0ff"))};
}

}  // namespace sixfold
