// The fits of a cross-validation, against direct summation in double precision.
#include <cmath>
#include <complex>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/model.hpp>

#include "../../src/refine/bending/fold_fits.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/crystal/dataset.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/engines.hpp"

using namespace sixfold;
using namespace sixfold::refine;

namespace {

constexpr int kFolds = 4;
constexpr float kSigmaA = 0.5F;

std::vector<FlexibleAtom> flexible_atoms(const gemmi::Structure& structure) {
  std::vector<FlexibleAtom> atoms;
  for (const gemmi::const_CRA site : structure.first_model().all())
    atoms.push_back({site.atom->pos, site.atom->b_iso, site.atom->element.atomic_number() / 6.0});
  return atoms;
}

Dataset prepared(const ReflectionData& data) {
  ThreadPool threads(1);
  return prepare_dataset(data, threads);
}

struct Bending {
  explicit Bending(const std::string& group, double twin_fraction = 0)
      : crystal(simulate_crystal({.space_group = group,
                                  .components = {{.residues = 30, .model_error = 0.9}},
                                  .d_min = 2.6,
                                  .twin_fraction = twin_fraction})),
        dataset(prepared(crystal.data)),
        frame(dataset.data, dataset.observations),
        table(frame, dataset.data, dataset.observations, std::array{dataset.data.space_group}),
        model(std::array{flexible_atoms(*crystal.placed_model)}) {}

  FoldFit fit(int fold) const {
    FoldFit one{.values = std::vector<float>(model.variables())};
    for (int shell = 0; shell < frame.shells; ++shell)
      one.settings.sigma_a[shell] = shell % kFolds == fold ? 0 : kSigmaA;
    for (const FlexibleAtom& atom : model.atoms) {
      for (const double value : {atom.position.x, atom.position.y, atom.position.z, atom.b})
        one.starts.push_back(static_cast<float>(value));
      one.weights.push_back(static_cast<float>(atom.weight));
    }
    return one;
  }

  /// Returns the gradients at the start.
  std::vector<float> run(std::span<FoldFit> fits, int steps,
                         const std::shared_ptr<Device>& device = test::cpus().back()) const {
    test::EngineOn on(device);
    const FoldStage stage{frame, table, model, frame.shells, steps};
    auto [inputs, batch] = on.engine.lay_out([&](MemoryLayout& layout) {
      FoldInputs shared(stage.sizes(), layout);
      return std::pair(shared, FoldFits(stage.sizes(), static_cast<int>(fits.size()), layout));
    });
    inputs.upload_stage(on.engine.stream(), stage);
    batch.run(on.engine.stream(), inputs, fits);
    return batch.first_gradients(on.engine.stream());
  }

  std::vector<FlexibleAtom> atoms_at(std::span<const float> values) const {
    return model.bent(values, std::array<gemmi::Transform, 1>{});
  }

  /// With every operator of the group, in the data's own cell.
  std::vector<double> intensities(std::span<const FlexibleAtom> atoms) const {
    const gemmi::UnitCell& cell = dataset.data.cell;
    const gemmi::GroupOps operations = dataset.data.space_group->operations();
    std::vector<double> own(table.s2.size());
    for (std::size_t row = 0; row < own.size(); ++row) {
      const gemmi::Vec3 hkl = frame.axes.inverse().left_multiply(
          gemmi::Vec3(table.hkl[3 * row], table.hkl[3 * row + 1], table.hkl[3 * row + 2]));
      std::complex<double> sum;
      for (const gemmi::Op op : operations) {
        const gemmi::Vec3 s = cell.frac.mat.left_multiply(gemmi::rot_as_mat33(op).left_multiply(hkl));
        const double shift = hkl.dot(gemmi::tran_as_vec3(op));
        for (const FlexibleAtom& atom : atoms) {
          sum +=
              std::polar(atom.weight * std::exp((1.5 * FlexibleModel::kLeastB - atom.b) * s.length_sq() / 4),
                         2 * gemmi::pi() * (s.dot(atom.position) + shift));
        }
      }
      own[row] = std::norm(sum) * gemmi::sq(table.inv_root_epsilon[row]);
    }
    std::vector<double> mixed = own;
    for (std::size_t row = 0; row < table.twin_mate.size(); ++row)
      mixed[row] += table.twin_fraction * (own[table.twin_mate[row]] - own[row]);
    return mixed;
  }

  /// Of the shells that the fold holds out, or of the working set in the others. `levels` normalise it.
  double llg(std::span<const double> calculated, std::span<const double> levels, int fold,
             bool held_out) const {
    double sum = 0;
    for (const kernels::Patch& patch : table.patches) {
      if ((patch.shell % kFolds == fold) != held_out) continue;
      double power = 0;
      for (int row = patch.begin; row < patch.end; ++row) power += levels[row] / (patch.end - patch.begin);
      for (int row = patch.begin; row < patch.end; ++row) {
        if (!held_out && table.working[row] == 0) continue;
        const double explained = kSigmaA * kSigmaA * table.d2[row];
        const double v = 1 - explained, e2 = table.e2[row], m2 = explained * calculated[row] / power;
        const double x = std::sqrt(e2 * m2) / v;
        sum += table.inv_w[row] * (e2 - std::log(v) - (e2 + m2) / v) +
               std::log(table.inv_w[row] < 1 ? std::cosh(x) : std::cyl_bessel_i(0.0, 2 * x));
      }
    }
    return sum;
  }

  /// What a fit minimises.
  double target(std::span<const float> values, std::span<const double> levels, int fold) const {
    const std::vector<FlexibleAtom> atoms = atoms_at(values);
    double sum = -llg(intensities(atoms), levels, fold, false);
    for (std::size_t i = 0; i < values.size(); ++i) sum += model.priors[i] * values[i] * values[i] / 2;
    for (std::size_t i = 0; i < atoms.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const double given = model.atoms[i].position.dist(model.atoms[j].position);
        if (given < 0.8 || given > 2.65) continue;
        sum +=
            gemmi::sq((atoms[i].position.dist(atoms[j].position) - given) / FlexibleModel::kDistanceSigma) /
            2;
      }
    }
    return sum;
  }

  SimulatedCrystal crystal;
  Dataset dataset;
  FoldFrame frame;
  FoldTable table;
  FlexibleModel model;
};

double held_out_llg(const FoldFit& fit) {
  double sum = 0;
  for (const ShellProfile& shell : fit.held_out)
    sum += shell[static_cast<int>(kSigmaA / kernels::kSigmaAStep)];
  return sum;
}

void check_same_bending(const test::Devices& devices) {
  const Bending bending("P 41", GENERATE(0.0, 0.4));
  std::vector<FoldFit> alone{bending.fit(0), bending.fit(1), bending.fit(2)};
  for (FoldFit& fit : alone) bending.run({&fit, 1}, 6, devices.front());
  for (const std::shared_ptr<Device>& device : devices) {
    INFO(device->name());
    std::vector<FoldFit> together{bending.fit(0), bending.fit(1), bending.fit(2)};
    bending.run(together, 6, device);
    for (std::size_t i = 0; i < alone.size(); ++i) {
      CHECK((together[i].values == alone[i].values));
      CHECK((together[i].held_out == alone[i].held_out));
    }
  }
}

}  // namespace

TEST_CASE("bending: the held-out LLG and the gradient are those of direct summation") {
  const auto [group, twin_fraction] =
      GENERATE(std::pair("C 1 2 1", 0.0), std::pair("R 3:H", 0.0), std::pair("P 41", 0.4));
  INFO(group);
  const Bending bending(group, twin_fraction);
  CHECK(std::abs(bending.table.twin_fraction - twin_fraction) < 0.07);
  FoldFit fit = bending.fit(1);
  Random random(7);
  for (float& value : fit.values) value = static_cast<float>(random.normal());
  const std::vector<float> start = fit.values;
  const std::vector<double> levels = bending.intensities(bending.atoms_at(start));

  bending.run({&fit, 1}, 0);
  const double expected = bending.llg(levels, levels, 1, true);
  CHECK(std::abs(held_out_llg(fit) - expected) < 0.5 + 0.05 * std::abs(expected));

  // At the start the restraints and the prior are slack, so the data's term is tested alone; then all are.
  for (const bool is_bent : {false, true}) {
    fit.values = is_bent ? start : std::vector<float>(start.size());
    const std::vector<float> at = fit.values;
    const std::vector<double> own_levels = bending.intensities(bending.atoms_at(at));
    const std::vector<float> gradient = bending.run({&fit, 1}, 1);
    for (const bool of_b : {false, true}) {
      constexpr float kStep = 0.02F;
      std::vector<float> ahead = at, behind = at;
      double slope = 0;
      for (std::size_t i = 0; i < at.size(); ++i) {
        if ((i % 4 == 3) != of_b) continue;
        ahead[i] += kStep * gradient[i];
        behind[i] -= kStep * gradient[i];
        slope += gemmi::sq(gradient[i]);
      }
      const double difference =
          (bending.target(ahead, own_levels, 1) - bending.target(behind, own_levels, 1)) / (2 * kStep);
      INFO("bent " << is_bent << ", B " << of_b << ": " << difference << " against " << slope);
      CHECK(std::abs(difference / slope - 1) < 0.1);
    }
  }
}

TEST_CASE(
    "bending: a right model learns to predict shells that it has not seen, and never sees the free set") {
  Bending bending("P 21 21 21");
  FoldFit rigid = bending.fit(2), bent = rigid, blind = rigid;
  bending.run({&rigid, 1}, 0);
  bending.run({&bent, 1}, kernels::kMostSteps);
  CHECK(held_out_llg(bent) > 1.3 * held_out_llg(rigid));

  int hidden = 0;
  for (std::size_t row = 0; row < bending.table.e2.size(); ++row) {
    const bool is_free = bending.table.working[row] == 0 && bending.table.d2[row] > 0;
    hidden += is_free ? 1 : 0;
    if (is_free || bending.table.patches[bending.table.patch_of_row[row]].shell % kFolds == 2)
      bending.table.e2[row] = static_cast<float>(row % 3);
  }
  CHECK(hidden > 20);
  bending.run({&blind, 1}, kernels::kMostSteps);
  CHECK((blind.values == bent.values));
  CHECK(held_out_llg(blind) < 0);
}

TEST_CASE("bending: fits have the same bits alone or together, on every CPU") {
  check_same_bending(test::cpus());
}

TEST_CASE("bending: a GPU gives the CPU's bits", "[gpu]") { check_same_bending(test::gpus()); }
