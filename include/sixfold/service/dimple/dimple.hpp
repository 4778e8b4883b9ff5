// The work of DIMPLE 2.7, and its files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/compute/hardware.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/job/request.hpp"
#include "sixfold/report/blob_image.hpp"

namespace sixfold {

struct DimpleRequest {
  std::vector<std::string> words;     ///< As given, for the log.
  std::vector<std::string> warnings;  ///< Of those that are not honoured.

  std::vector<std::filesystem::path> files;  ///< The data and the models, in any order.
  std::filesystem::path folder;
  Request job;  ///< With no data, models or prefix. Its resolution is that of a search.

  double mr_when_r = 0.4;
  std::optional<int> mr_copies;
  std::optional<double> d_min;  ///< Finer data are dropped.
  bool needs_own_flags = false;
  bool no_hetatm = false;
  bool no_blob_search = false;
  bool list_anomalous_peaks = false;

  std::string hklout = "final.mtz";
  std::string xyzout = "final.pdb";
  std::optional<ImageFormat> pictures;
  bool white_pictures = false;
};

/// That of sixfold's own files, in the same folder.
inline std::filesystem::path dimple_prefix(const DimpleRequest& request) {
  return request.folder / "sixfold";
}

/// The monitor's messages are for standard output. Throws InputError, which includes giving up;
/// ResourceError; or Cancelled.
void run_dimple(const DimpleRequest& request, Hardware& hardware, const Monitor& monitor);

}  // namespace sixfold
