#include "dimple_files.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <gemmi/fileutil.hpp>
#include <gemmi/mtz.hpp>
#include <gemmi/util.hpp>

#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/coot_script.hpp"
#include "sixfold/report/model_files.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold::dimple {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLogName = "dimple.log";
constexpr const char* kScreenName = "screen.log";
constexpr const char* kScriptName = "run-coot.py";
constexpr std::size_t kBlobsShown = 2;
constexpr std::size_t kViews = 3;

std::string picture_name(std::size_t i, ImageFormat format) {
  return fmt::format("blob{}v{}.{}", i / kViews + 1, i % kViews + 1,
                     format == ImageFormat::Png ? "png" : "jpeg");
}

std::vector<std::string> names_with(const DimpleRequest& request, std::span<const ImageFormat> formats) {
  std::vector<std::string> names{kLogName, kScreenName, kScriptName, request.hklout, request.xyzout};
  for (const ImageFormat format : formats)
    for (std::size_t i = 0; i < kBlobsShown * kViews; ++i) names.push_back(picture_name(i, format));
  return names;
}

std::vector<std::string> checked_names(const DimpleRequest& request) {
  std::vector<std::string> names = names_with(
      request, request.pictures ? std::span(&*request.pictures, 1) : std::span<const ImageFormat>());
  std::set<std::string> taken;
  for (const fs::path& path : output_paths(dimple_prefix(request))) taken.insert(path.filename());
  for (const std::string& name : names) {
    if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos ||
        printable(name) != name)
      throw InputError(
          fmt::format("'{}' is no plain name; --hklout and --xyzout name files in the folder", name));
    if (!taken.insert(name).second)
      throw InputError(fmt::format("two outputs would be named {}; change --hklout or --xyzout", name));
  }
  return names;
}

/// REFMAC's names for the model with its solvent, which is what FC holds.
std::string with_refmac_columns(const fs::path& path) {
  gemmi::Mtz mtz = gemmi::read_mtz_file(path);
  for (const std::string suffix : {"_ALL", "_ALL_LS"})
    for (const std::string label : {"FC", "PHIC"})
      mtz.copy_column(-1, mtz.get_column_with_label(label), {}).label = label + suffix;
  std::string bytes;
  mtz.write_to_string(bytes);
  return bytes;
}

}  // namespace

Files::Files(const DimpleRequest& request, const Protection& protection)
    : request_(request), folder_(request.folder, checked_names(request), protection) {}

void Files::remove_earlier() const {
  for (const std::string& name : names_with(request_, std::array{ImageFormat::Png, ImageFormat::Jpeg}))
    folder_.remove_earlier(name);
}

void Files::write_final(const Result& result, std::span<const MapFeature> blobs) {
  const std::string stem = dimple_prefix(request_).string() + "_refined";
  const bool is_cif = gemmi::giends_with(request_.xyzout, "cif");
  if (const std::string excess = beyond_pdb_format(*result.refined->model); !is_cif && !excess.empty()) {
    throw InputError(fmt::format("{} cannot hold {}; take {}.cif, or give --xyzout final.cif",
                                 request_.xyzout, excess, stem));
  }
  const gemmi::CharArray model = gemmi::read_file_into_buffer(stem + (is_cif ? ".cif" : ".pdb"));
  folder_.write(request_.hklout, with_refmac_columns(stem + ".mtz"));
  folder_.write(request_.xyzout, {model.data(), model.size()});
  folder_.write(kScriptName, coot_script(request_.xyzout, request_.hklout, blobs));
}

std::size_t Files::write_pictures(const Result& result, std::span<const MapFeature> blobs,
                                  ThreadPool& threads) {
  const ImageFormat format = request_.pictures.value();
  std::vector<std::string> images(std::min(blobs.size(), kBlobsShown) * kViews);
  threads.for_each(images.size(), [&](std::size_t i) {
    images[i] = blob_image(
        model_in_density(result), blobs[i / kViews].position,
        {.format = format, .white = request_.white_pictures, .view = static_cast<int>(i % kViews)});
  });
  for (std::size_t i = 0; i < images.size(); ++i) folder_.write(picture_name(i, format), images[i]);
  return images.size();
}

void Files::write_logs(std::string_view log, std::string_view screen) {
  folder_.write(kScreenName, screen);
  folder_.write(kLogName, log);
}

}  // namespace sixfold::dimple
