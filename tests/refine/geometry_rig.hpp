// Small models, and a Geometry with its inputs on a device.
#pragma once

#include <string>
#include <vector>

#include <gemmi/model.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/refine/geometry.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/engines.hpp"

namespace sixfold::test {

using refine::Site;

inline gemmi::Structure simulated_model(const std::string& space_group, SimulatedComponent component) {
  return *simulate_crystal({.space_group = space_group, .components = {component}, .d_min = 6}).structure;
}

inline gemmi::Structure empty_crystal(const std::string& space_group, const gemmi::UnitCell& cell) {
  gemmi::Structure structure;
  structure.cell = cell;
  structure.spacegroup_hm = space_group;
  structure.setup_cell_images();
  structure.models.emplace_back(1).chains.emplace_back("A");
  return structure;
}

struct NamedPlace {
  std::string name;
  gemmi::Position pos;
  std::string element = name.substr(0, 1);
};

/// At the end of the last chain.
inline gemmi::Residue& add_residue(gemmi::Structure& structure, const std::string& name,
                                   const std::vector<NamedPlace>& atoms) {
  std::vector<gemmi::Residue>& residues = structure.models[0].chains.back().residues;
  const int number = residues.empty() ? 1 : *residues.back().seqid.num + 2;
  gemmi::Residue& residue = residues.emplace_back();
  residue.name = name;
  residue.seqid = gemmi::SeqId(number, ' ');
  for (const NamedPlace& place : atoms) {
    gemmi::Atom& atom = residue.atoms.emplace_back();
    atom.name = place.name;
    atom.element = gemmi::Element(place.element);
    atom.pos = place.pos;
  }
  return residue;
}

/// `shift` is along each axis, in Å. B changes by a factor of about exp(`b_spread`).
inline std::vector<Site> shaken(std::vector<Site> sites, double shift, double b_spread,
                                std::uint64_t seed = 1) {
  Random random(seed);
  for (Site& site : sites) {
    for (float* value : {&site.x, &site.y, &site.z}) *value += static_cast<float>(shift * random.normal());
    site.b *= static_cast<float>(std::exp(b_spread * random.normal()));
  }
  return sites;
}

/// Parameter `index` of all, four to an atom.
template <typename Sites>
auto& parameter(Sites& sites, std::size_t index) {
  auto& site = sites[index / 4];
  return index % 4 == 0 ? site.x : index % 4 == 1 ? site.y : index % 4 == 2 ? site.z : site.b;
}

class GeometryRig {
 public:
  explicit GeometryRig(const refine::Restraints& restraints,
                       const std::shared_ptr<Device>& device = cpus().back())
      : atoms_(restraints.sites.size()),
        on_(device),
        buffers_(on_.engine.lay_out([&](MemoryLayout& layout) {
          for (Site*& array : arrays_) array = layout.take<Site>(atoms_);
          return refine::lay_out_geometry(layout, restraints);
        })),
        geometry_(restraints, stream(), buffers_) {}

  Stream& stream() { return on_.engine.stream(); }
  const refine::GeometryBuffers& buffers() const { return buffers_; }
  int iterations() { return geometry_.iterations(); }

  refine::GeometryFigures figures(const std::vector<Site>& sites) { return geometry_.figures(put(0, sites)); }

  std::vector<Site> gradient(const std::vector<Site>& sites) {
    geometry_.gradient(put(0, sites), 1, arrays_[3]);
    return download(stream(), arrays_[3], atoms_);
  }

  /// The data term pulls each parameter to `goal`, with this curvature.
  std::vector<Site> step(const std::vector<Site>& sites, const std::vector<Site>& goal, Site curvature,
                         const refine::StepSettings& settings = {}) {
    const std::vector<Site> curvatures(atoms_, curvature);
    std::vector<Site> pull(atoms_);
    for (std::size_t i = 0; i < 4 * atoms_; ++i) {
      parameter(pull, i) = parameter(curvatures, i) * (parameter(sites, i) - parameter(goal, i));
    }
    geometry_.solve(put(0, sites), put(1, pull), put(2, curvatures), settings, arrays_[3]);
    return download(stream(), arrays_[3], atoms_);
  }

  /// Whole steps, loosely tethered to `goal`.
  std::vector<Site> regularised(std::vector<Site> sites, const std::vector<Site>& goal, int cycles) {
    for (int cycle = 0; cycle < cycles; ++cycle) {
      const std::vector<Site> shifts = step(sites, goal, {10, 10, 10, 0.01F});
      for (std::size_t i = 0; i < 4 * atoms_; ++i) parameter(sites, i) += parameter(shifts, i);
    }
    return sites;
  }

 private:
  const Site* put(int array, const std::vector<Site>& values) {
    upload(stream(), arrays_[array], values);
    return arrays_[array];
  }

  std::size_t atoms_;
  EngineOn on_;
  Site* arrays_[4] = {};
  refine::GeometryBuffers buffers_;
  refine::Geometry geometry_;
};

}  // namespace sixfold::test
