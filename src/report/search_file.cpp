// PREFIX.h5: the search's scores, peaks, poses and null scores. docs/outputs.md gives the layout.
#include <mutex>

#include <hdf5.h>
#include <highfive/highfive.hpp>

#include "sixfold/report/text.hpp"
#include "twin_text.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

using HighFive::Group;

/// Times would make the bytes differ between runs.
struct WithoutTimes {
  static void apply(hid_t list) { H5Pset_obj_track_times(list, false); }
};

/// The library then never meets a full disk, from which it does not recover cleanly.
struct InMemory {
  static void apply(hid_t list) { H5Pset_fapl_core(list, std::size_t{1} << 18U, false); }
};

template <typename List, typename Property = WithoutTimes>
List properties() {
  List list;
  list.add(Property());
  return list;
}

Group add_group(Group& parent, const std::string& name) {
  return parent.createGroup(name, properties<HighFive::GroupCreateProps>());
}

template <typename Values>
void add_dataset(Group& group, const char* name, const Values& values) {
  group.createDataSet(name, values, properties<HighFive::DataSetCreateProps>());
}

/// One value from each item, as a data set.
template <typename Item, typename Get>
void add_column(Group& group, const char* name, const std::vector<Item>& items, Get get) {
  std::vector<std::decay_t<std::invoke_result_t<Get, const Item&>>> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(std::invoke(get, item));
  add_dataset(group, name, values);
}

void add_step(Group group, const SearchStep& step) {
  group.createAttribute("model", printable(step.model));
  group.createAttribute("depth", step.depth);
  group.createAttribute("d_min", step.d_min);
  add_dataset(group, "orientations", step.orientations);
  add_dataset(group, "orientation_scores", step.orientation_scores);
  Group rotations = add_group(group, "rotation_peaks");
  add_column(rotations, "quaternion", step.rotation_peaks, &RotationPeak::quaternion);
  add_column(rotations, "score", step.rotation_peaks, &RotationPeak::score);
  add_column(rotations, "z", step.rotation_peaks, &RotationPeak::z);
  Group translations = add_group(group, "translation_peaks");
  add_column(translations, "quaternion", step.translation_peaks, &TranslationPeak::quaternion);
  add_column(translations, "centre_frac", step.translation_peaks, &TranslationPeak::centre_frac);
  add_column(translations, "space_group", step.translation_peaks, &TranslationPeak::space_group);
  add_column(translations, "llg", step.translation_peaks, &TranslationPeak::llg);
}

void add_poses(Group group, const std::vector<PlacedCopy>& copies) {
  const auto row = [](const gemmi::Vec3& v) { return std::array{v.x, v.y, v.z}; };
  add_column(group, "model", copies, [](const PlacedCopy& copy) { return printable(copy.model); });
  add_column(group, "rotation", copies, [&](const PlacedCopy& copy) {
    const gemmi::Mat33& m = copy.transform.mat;
    return std::array{row(m.row_copy(0)), row(m.row_copy(1)), row(m.row_copy(2))};
  });
  add_column(group, "translation", copies, [&](const PlacedCopy& copy) { return row(copy.transform.vec); });
  add_column(group, "llg", copies, [](const PlacedCopy& copy) { return copy.llg.value_or(NAN); });
  add_column(group, "tfz", copies, [](const PlacedCopy& copy) { return copy.tfz.value_or(NAN); });
  add_column(group, "rms", copies, &PlacedCopy::rms);
}

void add_result(Group root, const Result& result) {
  root.createAttribute("format", 1);
  root.createAttribute("verdict", std::string(name_of(result.verdict)));
  if (result.dataset.data.space_group != nullptr)
    root.createAttribute("space_group", result.dataset.data.space_group->xhm());
  add_poses(add_group(root, "poses"), result.copies);
  if (result.fit && result.fit->twin) {
    Group twin = add_group(root, "twin");
    add_column(twin, "law", result.fit->twin->domains, law_name);
    add_column(twin, "fraction", result.fit->twin->domains, &TwinDomain::fraction);
  }
  Group null = add_group(root, "null");
  null.createAttribute("llg", result.null_distribution.llg);
  add_dataset(null, "random_translations", result.null_distribution.random_translations);
  add_dataset(null, "refined_fits", result.null_distribution.refined_fits);
  Group steps = add_group(root, "steps");
  for (std::size_t i = 0; i < result.steps.size(); ++i)
    add_step(add_group(steps, std::to_string(i + 1)), result.steps[i]);
}

std::string file_image(const Result& result) {
  static std::mutex library;  // HDF5 may have been built without thread safety.
  const std::lock_guard lock(library);
  // The driver would load a file of this name, so it is one that cannot exist.
  HighFive::File file("/dev/null/sixfold.h5", HighFive::File::Truncate,
                      properties<HighFive::FileCreateProps>(),
                      properties<HighFive::FileAccessProps, InMemory>());
  add_result(file.getGroup("/"), result);
  file.flush();
  std::string image(std::max<ssize_t>(H5Fget_file_image(file.getId(), nullptr, 0), 0), '\0');
  if (H5Fget_file_image(file.getId(), image.data(), image.size()) <= 0)
    throw std::runtime_error("HDF5 gave no file image");
  return image;
}

}  // namespace

void write_search_file(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  file.write(file_image(result));
}

}  // namespace sixfold
