// Backbone traces of the model and its symmetry mates, projected along a cell axis.
#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "pictures.hpp"
#include "sixfold/maps/sites.hpp"

namespace sixfold {
namespace {

constexpr double kSide = 1000;  ///< Of the square picture, in its own whole-numbered units.
constexpr std::size_t kMostPoints = 8000;
constexpr double kLongestLink = 9;  ///< In Å, between consecutive residues of an unbroken chain.
constexpr double kHalfLayer = 2.2;  ///< In rms depths of the model.
constexpr int kChainColours = 6;

struct TracePoint {
  gemmi::Fractional position;
  int chain;
  bool starts_segment;
};

/// Every `stride`th Cα or phosphorus, with the ends of each unbroken stretch.
std::vector<TracePoint> trace_of(const Result& result, std::size_t copies) {
  std::vector<Site> sites = list_sites(*best_model(result), result.dataset.data.cell);
  std::erase_if(sites, [](const Site& site) {
    const gemmi::Atom& atom = *site.atom;
    return !(atom.element == gemmi::El::C && atom.name == "CA") && atom.name != "P";
  });
  const auto linked = [&](std::size_t i) {
    return i > 0 && i < sites.size() && sites[i].chain == sites[i - 1].chain &&
           sites[i].atom->pos.dist(sites[i - 1].atom->pos) < kLongestLink;
  };
  const std::size_t stride = sites.size() * copies / kMostPoints + 1;
  std::vector<TracePoint> trace;
  int chain = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (i > 0 && sites[i].chain->name != sites[i - 1].chain->name) ++chain;
    if (i % stride == 0 || !linked(i) || !linked(i + 1))
      trace.push_back({sites[i].position, chain, !linked(i)});
  }
  return trace;
}

gemmi::Vec3 unit_along(int axis) {
  gemmi::Vec3 unit;
  unit.at(axis) = 1;
  return unit;
}

/// Takes fractional coordinates to the picture's x and y, so that the cell at `corner` and the model fit.
gemmi::Transform view_along(int axis, const gemmi::UnitCell& cell, const gemmi::Vec3& corner,
                            const std::vector<TracePoint>& trace) {
  const gemmi::Vec3 towards = cell.orth.mat.column_copy(axis).normalized();
  const gemmi::Vec3 up = towards.cross(cell.orth.mat.column_copy((axis + 1) % 3)).normalized();
  const gemmi::Vec3 right = up.cross(towards);
  const gemmi::Mat33 turn =
      gemmi::Mat33::from_columns(right, up.negated(), towards).transpose().multiply(cell.orth.mat);
  gemmi::Box<gemmi::Position> box;
  for (const TracePoint& point : trace) box.extend(gemmi::Position(turn.multiply(point.position)));
  for (const int i : {0, 1, 2, 3}) {
    const gemmi::Vec3 vertex =
        corner + (i & 1) * unit_along((axis + 1) % 3) + (i >> 1) * unit_along((axis + 2) % 3);
    box.extend(gemmi::Position(turn.multiply(vertex)));
  }
  const double scale = 0.84 * kSide / std::max(box.get_size().x, box.get_size().y);
  return {turn.multiply_by_diagonal({scale, scale, scale}),
          gemmi::Vec3(kSide / 2, kSide / 2, 0) - scale / 2 * (box.minimum + box.maximum)};
}

std::string path_of(std::span<const TracePoint> trace, const gemmi::Transform& to_picture) {
  std::string path;
  std::array<int, 2> pen{};
  for (const TracePoint& point : trace) {
    const gemmi::Vec3 place = to_picture.apply(point.position);
    const std::array next{gemmi::iround(place.x), gemmi::iround(place.y)};
    path += point.starts_segment ? fmt::format("M{} {}l0 0", next[0], next[1])
                                 : fmt::format(" {} {}", next[0] - pen[0], next[1] - pen[1]);
    pen = next;
  }
  return path;
}

/// The copies in the model's own layer, each in its own tint, defined once and repeated over the lattice.
std::string draw_mates(const std::vector<TracePoint>& trace, const std::vector<gemmi::FTransform>& symmetry,
                       const gemmi::Fractional& centre, const gemmi::Transform& view, int axis) {
  std::string svg = fmt::format(R"(<defs><g id="mates{}" class="mates">)", axis);
  double depth_sq = 0;
  for (const TracePoint& point : trace)
    depth_sq += gemmi::sq((point.position - centre).at(axis)) / trace.size();
  int hue = 0;
  for (gemmi::FTransform op : symmetry) {
    const gemmi::Fractional moved = op.apply(centre);
    const double offset = (moved - centre).at(axis);
    if (std::fabs(offset - std::round(offset)) > kHalfLayer * std::sqrt(depth_sq)) continue;
    op.vec += (moved.wrap_to_unit() - moved) - (centre.wrap_to_unit() - centre);
    svg += fmt::format(R"svg(<path stroke="hsl({} 22% 58%)" d="{}"/>)svg", (215 + 137 * hue++) % 360,
                       path_of(trace, view.combine(op)));
  }
  svg += "</g></defs>";
  const gemmi::Vec3 first = view.mat.column_copy((axis + 1) % 3);
  const gemmi::Vec3 second = view.mat.column_copy((axis + 2) % 3);
  const double area = std::fabs(first.x * second.y - first.y * second.x);
  const auto reach = [&](const gemmi::Vec3& other) {
    return std::min(static_cast<int>(kSide / 2 * (std::fabs(other.x) + std::fabs(other.y)) / area) + 1, 5);
  };
  for (int i = -reach(second); i <= reach(second); ++i) {
    for (int j = -reach(first); j <= reach(first); ++j) {
      const gemmi::Vec3 shift = i * first + j * second;
      svg += fmt::format(R"(<use href="#mates{}" x="{:.0f}" y="{:.0f}"/>)", axis, shift.x, shift.y);
    }
  }
  return svg;
}

std::string draw_cell(const gemmi::Vec3& corner, const gemmi::Transform& view, int axis) {
  const gemmi::Vec3 origin = view.apply(corner);
  const gemmi::Vec3 first = view.mat.column_copy((axis + 1) % 3);
  const gemmi::Vec3 second = view.mat.column_copy((axis + 2) % 3);
  std::string svg =
      fmt::format(R"(<path class="cell" d="M{:.0f} {:.0f}l{:.0f} {:.0f} {:.0f} {:.0f} {:.0f} {:.0f}z"/>)",
                  origin.x, origin.y, first.x, first.y, second.x, second.y, -first.x, -first.y);
  const auto label = [&](const gemmi::Vec3& place, int edge) {
    svg += fmt::format(R"(<text x="{:.0f}" y="{:.0f}">{}</text>)", place.x, place.y, "abc"[edge % 3]);
  };
  label(origin + first + gemmi::Vec3(0, 52, 0), axis + 1);
  label(origin + second + gemmi::Vec3(-36, 0, 0), axis + 2);
  return svg;
}

}  // namespace

std::string packing_picture(const Result& result, int axis) {
  if (!result.model || result.dataset.data.space_group == nullptr) return "";
  const std::vector<gemmi::FTransform> symmetry =
      symmetry_transforms(result.dataset.data.space_group->operations());
  const std::vector<TracePoint> trace = trace_of(result, symmetry.size());
  if (trace.empty()) return "";
  gemmi::Fractional centre;
  for (const TracePoint& point : trace) centre += point.position / trace.size();
  const gemmi::Vec3 corner = centre - centre.wrap_to_unit();
  const gemmi::Transform view = view_along(axis, result.dataset.data.cell, corner, trace);

  std::string svg = fmt::format(
      R"(<svg class="packing" viewBox="0 0 {0} {0}" role="img" aria-label="The packing along {1}">)", kSide,
      "abc"[axis]);
  svg += draw_mates(trace, symmetry, centre, view, axis) + draw_cell(corner, view, axis);
  for (auto begin = trace.begin(); begin != trace.end();) {
    const auto end = std::find_if(begin, trace.end(),
                                  [&](const TracePoint& point) { return point.chain != begin->chain; });
    svg += fmt::format(R"(<path class="trace chain{}" d="{}"/>)", begin->chain % kChainColours,
                       path_of({begin, end}, view));
    begin = end;
  }
  return svg + "</svg>";
}

}  // namespace sixfold
