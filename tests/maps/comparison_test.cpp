#include "sixfold/maps/comparison.hpp"

#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <gemmi/model.hpp>
#include <gemmi/reciproc.hpp>

#include "sixfold/core/random.hpp"

namespace sixfold {
namespace {

using Places = std::vector<gemmi::Position>;

/// Point atoms by direct summation, with noise.
class ToySeries {
 public:
  ToySeries() : indices_(gemmi::make_miller_vector(cell, &group, 2.2)) {
    std::ranges::sort(indices_);
    Random random(1);
    for (int i = 0; i < 60; ++i)
      protein_.emplace_back(8 * random.uniform(), 20 * random.uniform(), 20 * random.uniform());
  }

  /// `unmodelled` is in the crystal and not in its model, and so shows in both maps.
  std::vector<MapTerm> crystal(int seed, const Places& modelled, const Places& unmodelled,
                               double b = 20) const {
    Random random(2, seed);
    std::vector<MapTerm> terms;
    for (const gemmi::Miller& hkl : indices_) {
      std::complex<double> noise(random.normal(), random.normal());
      // A centric phase may only follow that of the atoms.
      const std::complex<double> protein = factor(hkl, protein_);
      if (group.operations().is_reflection_centric(hkl)) noise = noise.real() * protein / std::abs(protein);
      const std::complex<double> difference = 0.5 * factor(hkl, unmodelled) + 0.7 * noise;
      const double scale = (1 + seed) * std::exp(-b * cell.calculate_1_d2(hkl) / 4);
      terms.push_back(
          {.hkl = hkl,
           .weighted = std::complex<float>(scale * (protein + factor(hkl, modelled) + 2.0 * difference)),
           .difference = std::complex<float>(scale * difference)});
    }
    return terms;
  }

  std::vector<std::vector<MapFeature>> excess(const std::vector<std::vector<MapTerm>>& crystals,
                                              int threads) const {
    ThreadPool pool(threads);
    const gemmi::Structure no_model;
    return find_excess_density({no_model, cell, group, std::vector(crystals.size(), 2.2),
                                [&](std::size_t i) { return crystals[i]; }},
                               pool);
  }

  const gemmi::SpaceGroup& group = *gemmi::find_spacegroup_by_name("P 21");
  gemmi::UnitCell cell{30, 24, 26, 90, 100, 90};

 private:
  std::complex<double> factor(const gemmi::Miller& hkl, const Places& atoms) const {
    std::complex<double> sum;
    for (const gemmi::Position& atom : atoms) {
      const gemmi::Fractional x = cell.fractionalize(atom);
      for (const gemmi::Vec3& copy : {gemmi::Vec3(x), gemmi::Vec3(-x.x, x.y + 0.5, -x.z)})
        sum += std::polar(1.0, 2 * std::numbers::pi * copy.dot(gemmi::Vec3(hkl)));
    }
    return sum;
  }

  std::vector<gemmi::Miller> indices_;
  Places protein_;
};

Places ring_at(const gemmi::Position& centre) {
  Places atoms;
  for (int i = 0; i < 6; ++i)
    atoms.push_back(centre + gemmi::Position(0, 1.4 * std::cos(i * 1.047), 1.4 * std::sin(i * 1.047)));
  return atoms;
}

TEST_CASE("Only a ligand is excess, and not a misfit, whether it is in all crystals or mended in most") {
  ToySeries series;
  const gemmi::Position site(12, 6, 6);
  const Places ligand = ring_at(site);
  const Places mended = ring_at({12, 16, 18});
  std::vector<std::vector<MapTerm>> crystals;
  for (int i = 0; i < 11; ++i) {
    Places unmodelled = ring_at({11, 5, 17});
    if (i < 2) unmodelled.insert(unmodelled.end(), ligand.begin(), ligand.end());
    if (i == 2) unmodelled.insert(unmodelled.end(), mended.begin(), mended.end());
    crystals.push_back(series.crystal(i, i == 2 ? Places() : mended, unmodelled, 10 + 3 * i));
  }
  const auto excess = series.excess(crystals, 1);
  const auto best = [](const std::vector<MapFeature>& regions) {
    return regions.empty() ? 0 : regions[0].score;
  };
  series.cell.set_cell_images_from_spacegroup(&series.group);
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    CAPTURE(i);
    if (i < 2) {
      REQUIRE(best(excess[i]) > 100);
      CHECK(series.cell.find_nearest_image(excess[i][0].position, site, gemmi::Asu::Any).dist() < 0.7);
    } else {
      CHECK(best(excess[i]) < 50);
    }
  }
  const auto again = series.excess(crystals, 3);
  for (std::size_t i = 0; i < crystals.size(); ++i) CHECK(best(again[i]) == best(excess[i]));
}

TEST_CASE("Maps correlate only on one origin") {
  const ToySeries series;
  const std::vector<MapTerm> first = series.crystal(1, {}, {});
  std::vector<MapTerm> second = series.crystal(2, {}, {});
  CHECK(map_correlation(first, second) > 0.85);
  for (MapTerm& term : second) term.weighted *= term.hkl[0] % 2 == 0 ? 1.0F : -1.0F;
  CHECK(map_correlation(first, second) < 0.3);
}

}  // namespace
}  // namespace sixfold
