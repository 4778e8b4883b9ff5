// PREFIX_2fofc.ccp4 and PREFIX_fofc.ccp4.
#include <gemmi/ccp4.hpp>

#include "writers.hpp"

namespace sixfold {
namespace {

template <typename Vector>
std::string_view bytes_of(const Vector& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]};
}

void write_map(const Result& result, const DensityMap& map, const char* name, StagedFile& file) {
  constexpr int kFloatMode = 2;
  constexpr int kFirstLabelWord = 57;
  gemmi::GridMeta grid;
  grid.unit_cell = result.dataset.data.cell;
  grid.spacegroup = result.dataset.data.space_group;
  grid.nu = map.size[0];
  grid.nv = map.size[1];
  grid.nw = map.size[2];
  grid.axis_order = gemmi::AxisOrder::XYZ;
  gemmi::Ccp4Base header;
  header.prepare_ccp4_header_except_mode_and_stats(grid);
  header.hstats = {.dmin = map.lowest, .dmax = map.highest, .dmean = 0, .rms = map.rms};
  header.update_header_mode_and_stats(kFloatMode);
  header.set_header_str(kFirstLabelWord, std::string(name) + " map; " + verdict_mark(result));
  file.write(bytes_of(header.ccp4_header));
  file.write(bytes_of(map.values));
}

}  // namespace

void write_weighted_map(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_map(result, best_fit(result)->weighted_map, "2mFo-DFc", file);
}

void write_difference_map(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_map(result, best_fit(result)->difference_map, "mFo-DFc", file);
}

}  // namespace sixfold
