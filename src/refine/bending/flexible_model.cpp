#include "sixfold/refine/bending/flexible_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "sixfold/model/point_grid.hpp"
#include "sixfold/refine/kernels/quasi_newton.hpp"

namespace sixfold::refine {
namespace {

/// White noise at nodes, smoothed by exp(−r²/length²) and brought to unit variance at each atom.
struct Field {
  double length;  ///< In Å. Zero for each atom by itself.
  double shift;   ///< The rms along an axis, in Å.
  double log_b;
};

constexpr std::array<Field, 4> kFields{{{12, 0.6, 0.35}, {5, 0.55, 0.4}, {2.5, 0.3, 0.28}, {0, 0.12, 0.1}}};
/// Of a field's length: the edge of the cubes that each hold a node, and a node's reach.
constexpr double kNodeSpacing = 0.9;
constexpr double kNodeReach = 1.6;
constexpr double kLongestHeld = 2.65;
/// Alternative conformations can be nearer than any bond.
constexpr double kShortestHeld = 0.8;
constexpr double kMostAddedB = 100;
constexpr double kMobilityPower = 0.15;
constexpr int kMostLinksOfAPiece = 32;

std::vector<gemmi::Vec3> nodes_among(std::span<const gemmi::Vec3> points, double spacing) {
  std::map<std::array<int, 3>, std::pair<gemmi::Vec3, int>> cubes;
  for (const gemmi::Vec3& point : points) {
    const auto cube = [&](int axis) { return static_cast<int>(std::floor(point.at(axis) / spacing)); };
    auto& [sum, count] = cubes[{cube(0), cube(1), cube(2)}];
    sum += point;
    ++count;
  }
  std::vector<gemmi::Vec3> nodes;
  nodes.reserve(cubes.size());
  for (const auto& [cube, held] : cubes) nodes.push_back(held.first / held.second);
  return nodes;
}

/// Adds each point's links to nodes numbered from `first_node`, and returns how many nodes there are.
int link_field(const Field& field, std::span<const gemmi::Vec3> points, int first_node,
               std::span<std::vector<kernels::Link>> links) {
  if (field.length == 0) {
    for (std::size_t i = 0; i < points.size(); ++i) links[i].push_back({first_node + static_cast<int>(i), 1});
    return static_cast<int>(points.size());
  }
  const std::vector<gemmi::Vec3> nodes = nodes_among(points, kNodeSpacing * field.length);
  const PointGrid grid(nodes, kNodeReach * field.length);
  const double edge = std::exp(-kNodeReach * kNodeReach);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t first = links[i].size();
    double square = 0;
    grid.for_neighbours(points[i], [&](std::size_t node, double distance_sq) {
      const double weight = std::exp(-distance_sq / gemmi::sq(field.length)) - edge;
      links[i].push_back({first_node + static_cast<int>(node), static_cast<float>(weight)});
      square += weight * weight;
    });
    for (kernels::Link& link : std::span(links[i]).subspan(first)) link.weight /= std::sqrt(square);
  }
  return static_cast<int>(nodes.size());
}

double b_at_quantile(std::vector<FlexibleAtom> atoms, double quantile) {
  const auto at = atoms.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(atoms.size()));
  std::ranges::nth_element(atoms, at, {}, &FlexibleAtom::b);
  return at->b;
}

/// Adds the part's atoms and their rows, and the field of each of its nodes.
void add_flexible_part(std::vector<FlexibleAtom> part, FlexibleModel& model, std::vector<Field>& nodes) {
  const double sharpest = b_at_quantile(part, 0.1);
  std::vector<gemmi::Vec3> points;
  for (FlexibleAtom& atom : part) {
    atom.b = FlexibleModel::kLeastB + std::clamp(atom.b - sharpest, 0.0, kMostAddedB);
    points.push_back(atom.position);
  }
  std::vector<std::vector<kernels::Link>> links(part.size());
  for (const Field& field : kFields)
    nodes.insert(nodes.end(), link_field(field, points, static_cast<int>(nodes.size()), links), field);

  const double usual_b = b_at_quantile(part, 0.5);
  const PointGrid grid(points, kLongestHeld);
  const int first = model.first_atom.back();
  for (std::size_t i = 0; i < part.size(); ++i) {
    // B holds the error that is expected of an atom, which is greatest at the surface.
    const auto mobility = static_cast<float>(std::pow(part[i].b / usual_b, kMobilityPower));
    for (const auto& [node, weight] : links[i])
      model.nodes_of_atom.links.push_back({node, weight * mobility});
    model.nodes_of_atom.end_row();
    grid.for_neighbours(points[i], [&](std::size_t other, double distance_sq) {
      if (distance_sq < kShortestHeld * kShortestHeld) return;
      model.neighbours.links.push_back(
          {first + static_cast<int>(other), static_cast<float>(std::sqrt(distance_sq))});
    });
    model.neighbours.end_row();
  }
  model.atoms.insert(model.atoms.end(), part.begin(), part.end());
  model.first_atom.push_back(static_cast<int>(model.atoms.size()));
}

SparseRows transposed_rows(const SparseRows& rows, std::size_t columns) {
  SparseRows result{std::vector<int>(columns + 1), std::vector<kernels::Link>(rows.links.size())};
  for (const kernels::Link& link : rows.links) ++result.first[link.to + 1];
  std::partial_sum(result.first.begin(), result.first.end(), result.first.begin());
  std::vector<int> next = result.first;
  for (int row = 0; row < rows.rows(); ++row) {
    for (int n = rows.first[row]; n < rows.first[row + 1]; ++n)
      result.links[next[rows.links[n].to]++] = {row, rows.links[n].weight};
  }
  return result;
}

}  // namespace

FlexibleModel::FlexibleModel(std::span<const std::vector<FlexibleAtom>> parts) {
  // The data's usual curvature for an atom, by a coordinate in Å and by ln B.
  constexpr double kByShift = 4;
  constexpr double kByLogB = 2;
  // Over a field's length squared, this is the stretch of an atom's held distances that a unit shift brings.
  constexpr double kStretch = 1;
  std::vector<Field> nodes;
  for (const std::vector<FlexibleAtom>& part : parts) add_flexible_part(part, *this, nodes);
  constexpr std::size_t kNodesToARow = kernels::kProductColumns / 4;
  nodes.resize((nodes.size() + kNodesToARow - 1) / kNodesToARow * kNodesToARow);
  SparseRows atoms_of_node = transposed_rows(nodes_of_atom, nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    double reach = 0;
    for (int n = atoms_of_node.first[node]; n < atoms_of_node.first[node + 1]; ++n)
      reach += gemmi::sq(atoms_of_node.links[n].weight);
    for (int n = atoms_of_node.first[node]; n < atoms_of_node.first[node + 1]; n += kMostLinksOfAPiece)
      atoms_of_piece.first.push_back(std::min(n + kMostLinksOfAPiece, atoms_of_node.first[node + 1]));
    first_piece.push_back(atoms_of_piece.rows());
    const Field& field = nodes[node];
    const double held = kStretch / gemmi::sq(kDistanceSigma * std::max(field.length, 1.5));
    for (int c = 0; c < 4; ++c) {
      const double size = c < 3 ? field.shift : field.log_b;
      const double curvature = 1 + size * size * reach * (c < 3 ? kByShift + held : kByLogB);
      scales.push_back(static_cast<float>(size / std::sqrt(curvature)));
      priors.push_back(static_cast<float>(1 / curvature));
    }
  }
  atoms_of_piece.links = std::move(atoms_of_node.links);
}

std::vector<FlexibleAtom> FlexibleModel::bent(std::span<const float> values,
                                              std::span<const gemmi::Transform> to_crystal) const {
  std::vector<FlexibleAtom> moved = atoms;
  for (int part = 0; part < parts(); ++part) {
    for (int i = first_atom[part]; i < first_atom[part + 1]; ++i) {
      std::array<double, 4> field{};
      for (int n = nodes_of_atom.first[i]; n < nodes_of_atom.first[i + 1]; ++n) {
        const auto& [node, weight] = nodes_of_atom.links[n];
        for (int c = 0; c < 4; ++c) field[c] += weight * scales[4 * node + c] * values[4 * node + c];
      }
      moved[i].position =
          to_crystal[part].apply(atoms[i].position) + gemmi::Vec3(field[0], field[1], field[2]);
      moved[i].b *= std::exp(field[3]);
    }
  }
  return moved;
}

}  // namespace sixfold::refine
