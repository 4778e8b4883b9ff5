#pragma once

#include <functional>

#include <gemmi/it92.hpp>
#include <gemmi/reciproc.hpp>
#include <gemmi/sfcalc.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold::test {

/// A crystal of a few atoms, whose structure factors can be summed directly.
struct SmallCrystal {
  SmallCrystal(const char* group, const gemmi::UnitCell& cell, double d_min) {
    data = {
        .cell = cell, .space_group = gemmi::find_spacegroup_by_name(group), .quantity = Quantity::Amplitude};
    for (const gemmi::Miller& hkl : gemmi::make_miller_vector(cell, data.space_group, d_min))
      data.reflections.push_back({.hkl = hkl, .flag = FreeFlag::Work});
    model.cell = cell;
    model.cell.set_cell_images_from_spacegroup(data.space_group);
    gemmi::Residue& residue = model.models.emplace_back(1).chains.emplace_back("A").residues.emplace_back();
    Random random(7);
    while (residue.atoms.size() < 20) {
      gemmi::Atom atom;
      atom.element =
          std::array{gemmi::El::C, gemmi::El::N, gemmi::El::O, gemmi::El::S, gemmi::El::Zn}[random.below(5)];
      atom.pos = {random.uniform(-6, 3), random.uniform(90, 99), random.uniform(-2, 7)};
      atom.occ = random.below(4) == 0 ? 0.4F : 1.0F;
      atom.b_iso = random.uniform(5, 60);
      if (random.below(3) == 0) atom.aniso = {0.2F, 0.5F, 0.3F, 0.1F, -0.05F, 0.12F};
      if (model.cell.is_special_position(atom.pos) == 0) residue.atoms.push_back(atom);
    }
  }

  std::complex<double> direct_sum(const gemmi::Miller& hkl) const {
    return gemmi::StructureFactorCalculator<gemmi::IT92<float>>(model.cell)
        .calculate_sf_from_model(model.models[0], hkl);
  }

  /// Takes the moduli of `truth` as the observations.
  void observe(const std::function<std::complex<double>(const gemmi::Miller&)>& truth) {
    for (const Reflection& reflection : data.reflections) {
      factors.push_back(truth(reflection.hkl));
      observations.values.push_back({.s2 = static_cast<float>(data.cell.calculate_1_d2(reflection.hkl)),
                                     .f = static_cast<float>(std::abs(factors.back()))});
    }
  }

  ModelFit fit() const {
    ThreadPool threads(1);
    return make_maps(model, data, observations, threads);
  }

  /// Like R, but with phases.
  double error_of(const ModelFit& fit) const {
    double error = 0;
    double total = 0;
    for (const MapTerm& term : fit.terms) {
      error += std::abs(std::complex<double>(term.f_model) - factors.at(term.reflection));
      total += std::abs(factors.at(term.reflection));
    }
    return error / total;
  }

  ReflectionData data;
  gemmi::Structure model;
  Observations observations;
  std::vector<std::complex<double>> factors;
};

}  // namespace sixfold::test
