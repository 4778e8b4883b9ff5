#include "wireframe.hpp"

#include <algorithm>
#include <optional>

#include <gemmi/eig3.hpp>
#include <gemmi/grid.hpp>

namespace sixfold {
namespace {

constexpr double kMeshStep = 0.55;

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

Colour colour_of(const ShownAtom& shown) {
  switch (shown.site.atom->element.elem) {
    case gemmi::El::C:
      return shown.symmetry_mate ? 0x9aa3b2 : 0xe6cf7a;
    case gemmi::El::N:
      return 0x7d9bff;
    case gemmi::El::O:
      return 0xff6f61;
    case gemmi::El::S:
      return 0xfff23d;
    default:
      return 0xff9f45;
  }
}

bool are_bonded(const ShownAtom& a, const ShownAtom& b) {
  const double longest = a.site.atom->element.covalent_r() + b.site.atom->element.covalent_r() + 0.35;
  return &a != &b && a.place.dist_sq(b.place) < longest * longest && a.symmetry_mate == b.symmetry_mate &&
         gemmi::is_same_conformer(a.site.atom->altloc, b.site.atom->altloc);
}

}  // namespace

View view_of(const ModelInDensity& scene, const gemmi::Position& centre) {
  constexpr int kReach = 5;
  const DensityMap& map = scene.difference;
  View view{scene.cell, centre, {}};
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

Mesh::Mesh(const DensityMap& map, const View& view, double radius, double half_depth)
    : reach_(radius / kMeshStep + 1), side_(2 * reach_ + 1), values_(side_ * side_ * side_, NAN) {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const gemmi::Vec3 point = place_of(i);
    if (point.length_sq() < radius * radius && std::fabs(point.z) < half_depth)
      values_[i] = interpolate(map, view.in_cell(point)) / map.rms;
  }
}

std::vector<Segment> Mesh::contours(double level) const {
  std::vector<Segment> lines;
  const std::array<std::size_t, 3> strides{1, side_, side_ * side_};
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (std::isnan(values_[i])) continue;  // So is the whole rim, which keeps the indices in range.
    for (int axis = 0; axis < 3; ++axis) {
      const std::size_t a = strides[axis];
      const std::size_t b = strides[(axis + 1) % 3];
      cross_square({i, i + a, i + a + b, i + b}, level, lines);
    }
  }
  return lines;
}

gemmi::Vec3 Mesh::place_of(std::size_t i) const {
  static const gemmi::Mat33 tilt(0.866, 0, 0.5, 0.211, 0.906, -0.366, -0.453, 0.423, 0.785);
  const int index = static_cast<int>(i);
  const int side = static_cast<int>(side_);
  const int row = index / side;
  const int layer = row / side;
  return kMeshStep * tilt.multiply(gemmi::Vec3(index % side - reach_, row % side - reach_, layer - reach_));
}

void Mesh::cross_square(const std::array<std::size_t, 4>& corners, double level,
                        std::vector<Segment>& lines) const {
  if (std::isnan(values_[corners[1]] + values_[corners[2]] + values_[corners[3]])) return;
  std::optional<gemmi::Vec3> start;
  for (int edge = 0; edge < 4; ++edge) {
    const std::size_t from = corners[edge];
    const std::size_t to = corners[(edge + 1) % 4];
    if ((values_[from] > level) == (values_[to] > level)) continue;
    const double share = (level - values_[from]) / (values_[to] - values_[from]);
    const gemmi::Vec3 point = (1 - share) * place_of(from) + share * place_of(to);
    if (start) lines.push_back({*start, point});
    start = start ? std::nullopt : std::optional(point);
  }
}

std::vector<ShownAtom> atoms_in(const ModelInDensity& scene, const View& view, const gemmi::Vec3& half_box) {
  constexpr double kMargin = 2;
  const std::vector<Site> sites = list_sites(scene.model, view.cell);
  const gemmi::Fractional centre = view.cell.fractionalize(view.centre);
  std::vector<ShownAtom> atoms;
  for (const gemmi::FTransform& op : symmetry_transforms(scene.group.operations())) {
    for (const Site& site : sites) {
      const gemmi::Vec3 offset = shortest_offset(view.cell, op.apply(site.position) - centre);
      const gemmi::Vec3 place = view.axes.left_multiply(offset);
      if (std::fabs(place.z) > half_box.z || std::fabs(place.x) > half_box.x + kMargin ||
          std::fabs(place.y) > half_box.y + kMargin)
        continue;
      if (!site.atom->is_hydrogen())
        atoms.push_back({site, place, site.atom->pos.dist(view.centre + gemmi::Position(offset)) > 0.1});
    }
  }
  std::ranges::stable_sort(atoms, {}, [](const ShownAtom& atom) { return atom.place.length_sq(); });
  return atoms;
}

std::vector<Stick> sticks_of(const std::vector<ShownAtom>& atoms) {
  std::vector<Stick> sticks;
  for (const ShownAtom& atom : atoms) {
    for (const ShownAtom& other : atoms)
      if (are_bonded(atom, other))
        sticks.push_back({{atom.place, (atom.place + other.place) / 2}, colour_of(atom)});
    if (atom.site.residue->atoms.size() == 1) sticks.push_back({{atom.place, atom.place}, colour_of(atom)});
  }
  return sticks;
}

}  // namespace sixfold
