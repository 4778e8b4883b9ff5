#include "sixfold/maps/card_factors.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <gemmi/solmask.hpp>

#include "small_crystal.hpp"
#include "support/engines.hpp"

namespace sixfold {
namespace {

using Factors = std::vector<std::complex<double>>;

struct BothFactors {
  Factors atoms, mask;
};

FactorPlan plan_of(const test::SmallCrystal& crystal) {
  gemmi::Structure model = crystal.model;
  model.spacegroup_hm = crystal.data.space_group->xhm();
  std::vector<gemmi::Miller> rows;
  rows.reserve(crystal.data.reflections.size());
  for (const Reflection& reflection : crystal.data.reflections) rows.push_back(reflection.hkl);
  return {model, rows, 0};
}

BothFactors factors_on(const std::shared_ptr<Device>& device, const FactorPlan& plan,
                       const gemmi::Structure& model) {
  std::vector<float> sites;
  for (const gemmi::const_CRA site : model.models[0].all()) {
    if (site.atom->is_hydrogen()) continue;
    for (int i = 0; i < 3; ++i) sites.push_back(site.atom->pos.at(i));
    sites.push_back(site.atom->b_iso);
  }
  test::EngineOn on(device);
  Stream& stream = on.engine.stream();
  float* card_sites = nullptr;
  kernels::ComplexColumn column{};
  const CardFactors card = on.engine.lay_out([&](MemoryLayout& layout) {
    card_sites = layout.take<float>(sites.size());
    column = {layout.take<float>(plan.hkl.size()), layout.take<float>(plan.hkl.size())};
    return CardFactors(plan, layout);
  });
  card.upload_plan(stream);
  upload(stream, card_sites, sites);
  const auto fetch = [&] {
    const std::vector<float> re = download(stream, column.re, plan.hkl.size());
    const std::vector<float> im = download(stream, column.im, plan.hkl.size());
    Factors factors;
    for (std::size_t i = 0; i < re.size(); ++i) factors.emplace_back(re[i], im[i]);
    return factors;
  };
  card.atoms(stream, card_sites, column);
  Factors atoms = fetch();
  card.mask(stream, card_sites, column);
  return {std::move(atoms), fetch()};
}

struct Setting {
  const char* group;
  gemmi::UnitCell cell;
  double d_min;
};

Setting each_setting() {
  return GENERATE(
      Setting{"P 1", {21, 25, 19, 75, 100, 112}, 1.0}, Setting{"C 1 2 1", {45, 22, 27, 90, 118, 90}, 1.8},
      Setting{"P 61 2 2", {38, 38, 52, 90, 90, 120}, 2.2}, Setting{"R 3:R", {30, 30, 30, 70, 70, 70}, 3.5},
      Setting{"I 41 3 2", {64, 64, 64, 90, 90, 90}, 2.8});
}

TEST_CASE("a card's structure factors agree with direct summation") {
  const Setting setting = each_setting();
  CAPTURE(setting.group);
  test::SmallCrystal crystal(setting.group, setting.cell, setting.d_min);
  std::vector<gemmi::Atom>& atoms = crystal.model.models[0].chains[0].residues[0].atoms;
  atoms.push_back(
      {.element = gemmi::El::H, .pos = atoms[4].pos + gemmi::Position(0.3, 0, 0.4), .b_iso = atoms[4].b_iso});
  const FactorPlan plan = plan_of(crystal);
  const Factors found = factors_on(test::cpus().at(1), plan, crystal.model).atoms;
  double error = 0, total = 0;
  for (std::size_t i = 0; i < found.size(); i += 3) {
    const std::complex<double> exact = crystal.direct_sum(plan.hkl[i]);
    error += std::abs(found[i] - exact);
    total += std::abs(exact);
  }
  CHECK(error / total < 2e-3);
}

TEST_CASE("a card's solvent mask is gemmi's") {
  const test::SmallCrystal crystal("P 32 2 1", {28, 28, 27, 90, 90, 120}, 2.5);
  const FactorPlan plan = plan_of(crystal);
  const Factors found = factors_on(test::cpus().at(1), plan, crystal.model).mask;

  gemmi::Grid<float> mask;
  mask.unit_cell = plan.cell;
  mask.spacegroup = plan.space_group;
  mask.set_size(plan.mask_shape.size[0], plan.mask_shape.size[1], plan.mask_shape.size[2]);
  gemmi::SolventMasker masker(gemmi::AtomicRadiiSet::Cctbx);
  masker.rprobe = 1.1;
  masker.rshrink = 0.9;
  masker.put_mask_on_grid(mask, crystal.model.models[0]);
  for (std::size_t i = 0; i < found.size(); i += 23) {
    if (plan.cell.calculate_d(plan.hkl[i]) < 3) continue;
    std::complex<double> exact;
    for (const auto point : mask) {
      const double turns = mask.point_to_fractional(point).dot(gemmi::Vec3(plan.hkl[i]));
      if (*point.value != 0)
        exact += std::polar(plan.cell.volume / mask.point_count(), 2 * gemmi::pi() * turns);
    }
    CHECK(std::abs(found[i] - exact) < 1);
  }
}

void check_same_bits(const test::Devices& devices) {
  const Setting setting = each_setting();
  const test::SmallCrystal crystal(setting.group, setting.cell, setting.d_min);
  const FactorPlan plan = plan_of(crystal);
  const BothFactors expected = factors_on(devices.front(), plan, crystal.model);
  for (const auto& device : std::span(devices).subspan(1)) {
    CAPTURE(setting.group, device->name());
    const BothFactors found = factors_on(device, plan, crystal.model);
    CHECK((found.atoms == expected.atoms));
    CHECK((found.mask == expected.mask));
  }
}

TEST_CASE("structure factors have the same bits on every CPU") { check_same_bits(test::cpus()); }
TEST_CASE("structure factors have the same bits on a GPU", "[gpu]") { check_same_bits(test::gpus()); }

}  // namespace
}  // namespace sixfold
