#include "fixed_part.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "prepare.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold {
namespace {

/// With nothing refined, the indexing in which a placed model has the lowest R.
const Indexing& indexing_of_lowest_r(std::span<const Indexing> indexings, const ModelFile& file,
                                     const Body& body, const Dataset& dataset, ThreadPool& threads) {
  if (indexings.size() == 1) return indexings.front();
  std::vector<double> r_work;
  for (const Indexing& indexing : indexings) {
    Dataset tried = reindexed(dataset, indexing, *file.space_group);
    ReflectionData& data = tried.data;
    for (Reflection& reflection : data.reflections) reflection.flag = FreeFlag::Work;
    const auto model = as_it_stands(body, file, data);
    r_work.push_back(scale_model(*model, data, tried.observations, threads).r_work.value_or(1));
  }
  return indexings[std::ranges::min_element(r_work) - r_work.begin()];
}

}  // namespace

Dataset in_frame_of_fixed_part(const Dataset& dataset, const ModelFile& fixed, const Body& body,
                               ThreadPool& threads) {
  if (fixed.space_group == nullptr) return dataset;
  const std::vector<Indexing> indexings = indexings_that_fit(fixed, dataset.data);
  if (indexings.empty()) {
    const auto describe = [](const gemmi::UnitCell& c, const gemmi::SpaceGroup& group) {
      return fmt::format("{:.1f} {:.1f} {:.1f} {:.0f} {:.0f} {:.0f}, {}", c.a, c.b, c.c, c.alpha, c.beta,
                         c.gamma, group.xhm());
    };
    throw InputError(fmt::format(
        "{}: the --fixed part is in another cell ({}) than the data ({}); give it as a --model instead",
        fixed.name, describe(fixed.cell, *fixed.space_group),
        describe(dataset.data.cell, *dataset.data.space_group)));
  }
  return reindexed(dataset, indexing_of_lowest_r(indexings, fixed, body, dataset, threads),
                   *fixed.space_group);
}

}  // namespace sixfold
