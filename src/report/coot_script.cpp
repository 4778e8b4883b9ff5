// PREFIX_coot.py. Coot 0.9 runs it in Python 2, and Coot 1 in Python 3.
#include "sixfold/report/coot_script.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "own_files.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kBlobsMarked = 10;

/// Printable text has only its quotes and backslashes escaped in JSON, just as in Python.
std::string python_string(std::string_view text) { return nlohmann::json(printable(text)).dump(); }

/// `model` and `reflections` are Python's expressions.
std::string coot_text(const std::string& model, const std::string& reflections,
                      std::span<const MapFeature> blobs) {
  std::string list;
  for (std::size_t i = 0; i < std::min(blobs.size(), kBlobsMarked); ++i) {
    const MapFeature& blob = blobs[i];
    list += fmt::format("    ({}, {:.2f}, {:.2f}, {:.2f}),\n",
                        python_string(fmt::format("Blob {}, by {}", i + 1, blob.nearest_residue)),
                        blob.position.x, blob.position.y, blob.position.z);
  }
  // Not every Coot sets __file__.
  return fmt::format(R"py({}import inspect
import os

import coot

script = os.path.abspath(inspect.currentframe().f_code.co_filename)
model = {}
reflections = {}
blobs = [
{}]

coot.set_nomenclature_errors_on_read("ignore")
coot.handle_read_draw_molecule_with_recentre(model, 1)
coot.make_and_draw_map(reflections, "FWT", "PHWT", "", 0, 0)
coot.make_and_draw_map(reflections, "DELFWT", "PHDELWT", "", 0, 1)
for label, x, y, z in blobs:
    coot.place_text(label, x, y, z, 1)
if blobs:
    coot.set_rotation_centre(*blobs[0][1:])
    coot.set_zoom(30)
)py",
                     kCootOpening, model, reflections, list);
}

}  // namespace

std::string coot_script(const std::string& model, const std::string& reflections,
                        std::span<const MapFeature> blobs) {
  const auto beside = [](const std::string& name) {
    return fmt::format("os.path.join(os.path.dirname(script), {})", python_string(name));
  };
  return coot_text(beside(model), beside(reflections), blobs);
}

/// It finds the prefix in its own name, so its bytes do not depend on that.
void write_coot_script(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  const auto with_suffix = [](const char* suffix) {
    return fmt::format(R"(script[: -len("_coot.py")] + "{}")", suffix);
  };
  file.write(coot_text(with_suffix(result.refined ? "_refined.cif" : "_model.cif"),
                       with_suffix(result.refined ? "_refined.mtz" : ".mtz"), best_fit(result)->blobs));
}

}  // namespace sixfold
