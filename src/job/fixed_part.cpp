#include "fixed_part.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "routes.hpp"

namespace sixfold {
namespace {

/// With nothing refined, the indexing in which a placed model has the lowest R.
const Indexing& indexing_of_lowest_r(std::span<const Indexing> indexings, const ModelFile& file,
                                     const Body& body, const Result& result, ThreadPool& threads) {
  if (indexings.size() == 1) return indexings.front();
  std::vector<double> r_work;
  for (const Indexing& indexing : indexings) {
    ReflectionData data = result.data;
    Observations observations = result.observations;
    reindex(data, observations, indexing, *file.space_group);
    for (Reflection& reflection : data.reflections) reflection.flag = FreeFlag::Work;
    gemmi::Transform to_crystal = body.to_body_frame.inverse();
    to_crystal.vec = data.cell.orth.mat.multiply(file.cell.frac.mat.multiply(to_crystal.vec));
    const PlacedBody placed{{&body, to_crystal}};
    const Assembly model = assemble({&placed, 1}, data.cell, *file.space_group);
    r_work.push_back(scale_model(*model.structure, data, observations, threads).r_work.value_or(1));
  }
  return indexings[std::ranges::min_element(r_work) - r_work.begin()];
}

}  // namespace

void adopt_fixed_frame(const ModelFile& fixed, const Body& body, Result& result, ThreadPool& threads) {
  if (fixed.space_group == nullptr) return;
  const std::vector<Indexing> indexings = indexings_that_fit(fixed, result.data);
  if (indexings.empty()) {
    const auto describe = [](const gemmi::UnitCell& c, const gemmi::SpaceGroup& group) {
      return fmt::format("{:.1f} {:.1f} {:.1f} {:.0f} {:.0f} {:.0f}, {}", c.a, c.b, c.c, c.alpha, c.beta,
                         c.gamma, group.xhm());
    };
    throw InputError(fmt::format(
        "{}: the --fixed part is in another cell ({}) than the data ({}); give it as a --model instead",
        fixed.name, describe(fixed.cell, *fixed.space_group),
        describe(result.data.cell, *result.data.space_group)));
  }
  const Indexing& indexing = indexing_of_lowest_r(indexings, fixed, body, result, threads);
  reindex(result.data, result.observations, indexing, *fixed.space_group);
  result.reindex = indexing.name();
}

}  // namespace sixfold
