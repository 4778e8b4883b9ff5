// A wire mesh of the density at a blob, over sticks for the atoms around it, as SVG.
#include <algorithm>
#include <map>

#include <fmt/compile.h>

#include "pictures.hpp"
#include "sixfold/report/html.hpp"
#include "wireframe.hpp"

namespace sixfold {
namespace {

// Half the width, height and depth of what is shown, in Å, and the picture's units in an Å.
constexpr double kHalfWidth = 10;
constexpr double kHalfHeight = 7;
constexpr double kHalfDepth = 4.5;
constexpr double kScale = 48;
/// The 2mFo − DFc map has contours everywhere, so it is shown in a thinner slab.
constexpr double kWeightedHalfDepth = 2.6;
constexpr std::size_t kLabels = 4;

void append_line(std::string& path, const gemmi::Vec3& from, const gemmi::Vec3& to) {
  const auto units = [](double x) { return gemmi::iround(kScale * x); };
  fmt::format_to(std::back_inserter(path), FMT_COMPILE("M{} {}l{} {}"), units(from.x), units(-from.y),
                 units(to.x) - units(from.x), units(from.y) - units(to.y));
}

/// The far half is fainter.
std::string draw_mesh(const std::vector<Segment>& lines, Colour colour) {
  std::array<std::string, 2> paths;
  for (const Segment& line : lines) append_line(paths[line.to.z > 0 ? 1 : 0], line.from, line.to);
  return fmt::format(R"(<g class="mesh" stroke="#{:06x}"><path opacity=".45" d="{}"/><path d="{}"/></g>)",
                     colour, paths[0], paths[1]);
}

std::string draw_sticks(const std::vector<ShownAtom>& atoms) {
  std::map<Colour, std::string> paths;
  for (const Stick& stick : sticks_of(atoms)) {
    std::string& path = paths[stick.colour];
    if (stick.from.dist_sq(stick.to) > 0) {
      append_line(path, stick.from, stick.to);
      continue;
    }
    for (const gemmi::Vec3 arm : {gemmi::Vec3(0.2, 0, 0), gemmi::Vec3(0, 0.2, 0)})
      append_line(path, stick.from - arm, stick.from + arm);
  }
  std::string svg;
  for (const auto& [colour, path] : paths)
    svg += fmt::format(R"(<path class="sticks" stroke="#{:06x}" d="{}"/>)", colour, path);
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

BlobPictures blob_pictures(const Result& result, const gemmi::Position& centre) {
  const ModelInDensity scene = model_in_density(result);
  const View view = view_of(scene, centre);
  const auto picture = [&](const char* name, double half_depth, const std::string& mesh) {
    const std::vector<ShownAtom> atoms = atoms_in(scene, view, {kHalfWidth, kHalfHeight, half_depth});
    return fmt::format(
        R"(<svg class="density" viewBox="{} {} {} {}" role="img" aria-label="{} density">{}{}{}</svg>)",
        -kScale * kHalfWidth, -kScale * kHalfHeight, 2 * kScale * kHalfWidth, 2 * kScale * kHalfHeight, name,
        draw_sticks(atoms), mesh, draw_labels(atoms));
  };
  const Mesh difference(scene.difference, view, kHalfWidth - 1, kHalfDepth);
  const Mesh weighted(*scene.weighted, view, kHalfWidth - 1, kWeightedHalfDepth);
  return {picture("Difference", kHalfDepth,
                  draw_mesh(difference.contours(-kDifferenceContour), kNegativeColour) +
                      draw_mesh(difference.contours(kDifferenceContour), kPositiveColour)),
          picture("Weighted", kWeightedHalfDepth,
                  draw_mesh(weighted.contours(kWeightedContour), kWeightedColour))};
}

}  // namespace sixfold
