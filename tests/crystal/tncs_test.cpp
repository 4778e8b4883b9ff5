// Sets of parallel copies, found from intensities whose modulation is summed here pair by pair.
#include <algorithm>
#include <cstring>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "crystal/wilson_data.hpp"
#include "sixfold/crystal/observations.hpp"

using namespace sixfold;
using namespace sixfold::test;
using gemmi::Miller;
using gemmi::Vec3;

namespace {

using ParallelSets = std::vector<std::vector<Vec3>>;

std::vector<Vec3> run_of(int count, const Vec3& step) {
  std::vector<Vec3> copies(count);
  for (int i = 0; i < count; ++i) copies[i] = step * i;
  return copies;
}

double tau_of(const ParallelSets& sets, const gemmi::GroupOps& ops, const Miller& hkl, const Vec3& s) {
  double cosines = 0;
  double copies = 0;
  for (const std::vector<Vec3>& set : sets) {
    copies += static_cast<double>(set.size());
    for (const gemmi::Op& op : ops.sym_ops) {
      const Vec3 mate(op.apply_to_hkl(hkl));
      for (std::size_t j = 0; j < set.size(); ++j) {
        for (std::size_t i = 0; i < j; ++i)
          cosines += 2 * std::cos(2 * gemmi::pi() * mate.dot(set[j] - set[i]));
      }
    }
  }
  return 1 + 0.9 * std::exp(-6 * s.length_sq()) * cosines / (copies * ops.sym_ops.size());
}

}  // namespace

TEST_CASE("Runs, lattices and several sets of parallel copies are found, and their tau refined") {
  const Vec3 u(0.31, 0.22, 0.4);
  const Vec3 v(0.12, 0.43, -0.19);
  const auto [name, sets] = GENERATE_COPY(table<std::string, ParallelSets>({
      {"a run of three", {run_of(3, u)}},
      {"a run of four", {run_of(4, u)}},
      {"thirds of the cell", {run_of(3, {0.01, 0, 0.33})}},
      {"quarters of the cell", {run_of(4, {0, 0, 0.25})}},
      {"three quarters of the cell", {run_of(3, {0, 0, 0.25})}},
      {"a run of six", {run_of(6, {0.5, 0.01, 1.0 / 3})}},
      {"a triangle", {{{}, u, v}}},
      {"a parallelogram", {{{}, u, v, u + v}}},
      {"near a centred cell", {{{}, {0.5, 0.49, 0}, {0.5, 0, 0.5}, {0.01, 0.5, 0.5}}}},
      {"two pairs", {run_of(2, u), run_of(2, v)}},
      {"a run and a pair", {run_of(3, u), run_of(2, v)}},
  }));
  const std::string group = GENERATE("P 1 21 1", "P 21 21 21");
  CAPTURE(name, group);
  const gemmi::GroupOps ops = gemmi::get_spacegroup_by_name(group).operations();
  const gemmi::UnitCell cell(group == "P 1 21 1" ? 60 : 100, 88, 97, 90, group == "P 1 21 1" ? 103 : 90, 90);
  const WilsonData made = wilson_data(group, cell, 3.5, 5, [&](const Miller& hkl, const Vec3& s) {
    return protein_curve(hkl, s) * tau_of(sets, ops, hkl, s);
  });
  ThreadPool one_thread(1);
  const Observations observations = prepare_observations(made.data, one_thread);
  REQUIRE(observations.statistics.tncs);
  const std::vector<TncsSet>& found = observations.statistics.tncs->sets;
  REQUIRE(found.size() == sets.size());
  for (std::size_t i = 0; i < sets.size(); ++i) CHECK(found[i].order() == std::ssize(sets[i]));
  double squares = 0;
  for (std::size_t i = 0; i < made.true_z.size(); ++i) {
    const Miller& hkl = made.data.reflections[i].hkl;
    const double tau = tau_of(sets, ops, hkl, reciprocal_vector(cell, hkl));
    squares += gemmi::sq(std::log(observations.values[i].tau / tau));
  }
  // Up to 17 parameters from 6,000 reflections are expected to leave 0.055.
  CHECK(std::sqrt(squares / made.true_z.size()) < 0.08);
  CHECK(observations.statistics.outliers == 0);
  CHECK_FALSE(observations.statistics.twinning.suspected);
  CHECK(observations.statistics.warnings.back().find("parallel copies") != std::string::npos);

  if (sets.size() == 1) return;
  ThreadPool three_threads(3);
  CHECK(std::memcmp(prepare_observations(made.data, three_threads).values.data(), observations.values.data(),
                    observations.values.size() * sizeof(Observation)) == 0);
}
