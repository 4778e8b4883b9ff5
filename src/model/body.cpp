// Chooses a body's atoms, and measures it.
#include "sixfold/model/body.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <gemmi/calculate.hpp>
#include <gemmi/eig3.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/resinfo.hpp>

#include "preparation.hpp"
#include "records.hpp"
#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

/// Mass with hydrogens over mass without.
constexpr double kProteinHydrogenFactor = 1.075;
constexpr double kNucleicHydrogenFactor = 1.037;

const gemmi::Atom* named_atom(const gemmi::Residue& residue, const char* name) {
  return residue.find_atom(name, '*');
}

const gemmi::Atom* sugar_atom(const gemmi::Residue& residue) {
  const gemmi::Atom* atom = named_atom(residue, "C4'");
  return atom != nullptr ? atom : named_atom(residue, "C4*");
}

template <typename Model, typename Visit>
void for_atoms(Model& model, const Visit& visit) {
  for (auto& chain : model.chains) {
    for (auto& residue : chain.residues) {
      for (auto& atom : residue.atoms) visit(residue, atom);
    }
  }
}

bool scatters(const gemmi::Model& model) {
  bool found = false;
  for_atoms(model, [&](const gemmi::Residue&, const gemmi::Atom& atom) { found |= atom.occ > 0; });
  return found;
}

/// Some modelling programs write zero for every occupancy.
void mend_occupancies(gemmi::Model& model, std::vector<std::string>& remarks) {
  if (model.chains.empty() || scatters(model)) return;
  for_atoms(model, [](gemmi::Residue&, gemmi::Atom& atom) { atom.occ = 1; });
  remarks.emplace_back("every occupancy is zero, and is taken as 1");
}

/// X-PLOR and CNS write 9999 for each coordinate of an atom whose position is unknown.
void remove_unplaced_atoms(gemmi::Model& model, std::vector<std::string>& remarks) {
  std::size_t removed = 0;
  for (gemmi::Chain& chain : model.chains) {
    for (gemmi::Residue& residue : chain.residues) {
      removed += std::erase_if(
          residue.atoms, [](const gemmi::Atom& atom) { return atom.pos.approx({9999, 9999, 9999}, 1); });
    }
  }
  remove_residues(model, [](const gemmi::Residue&) { return false; });
  if (removed > 0) remarks.push_back(fmt::format("atoms left out for coordinates of 9999: {}", removed));
}

void keep_polymer(gemmi::Model& model, std::vector<std::string>& remarks) {
  const std::size_t waters = remove_residues(model, [](const gemmi::Residue& r) { return r.is_water(); });
  const bool has_polymer = std::ranges::any_of(model.chains, [](const gemmi::Chain& chain) {
    return std::ranges::any_of(chain.residues, in_polymer);
  });
  if (!has_polymer) remarks.emplace_back("it has no polymer, so all but its waters are searched with");
  std::size_t hydrogens = 0;
  for (gemmi::Chain& chain : model.chains) {
    for (gemmi::Residue& residue : chain.residues) {
      hydrogens += std::erase_if(residue.atoms, [](const gemmi::Atom& atom) { return atom.is_hydrogen(); });
    }
  }
  const std::size_t ligands =
      remove_residues(model, [&](const gemmi::Residue& r) { return has_polymer && !in_polymer(r); });
  std::string dropped;
  for (const auto& [count, noun] :
       {std::pair{waters, "water"}, {ligands, "ligand"}, {hydrogens, "hydrogen"}}) {
    if (count > 0)
      dropped += fmt::format("{}{} {}{}", dropped.empty() ? "" : ", ", count, noun, count > 1 ? "s" : "");
  }
  if (!dropped.empty()) remarks.push_back("left out of the search: " + dropped);
}

/// Returns what was done, in words.
std::vector<std::string> prepare_model(gemmi::Model& model, AtomChoice choice, BColumn column) {
  std::vector<std::string> remarks;
  remove_unplaced_atoms(model, remarks);
  for (gemmi::Chain& chain : model.chains) mend_entity_types(chain);
  if (choice == AtomChoice::Polymer) keep_polymer(model, remarks);
  if (column != BColumn::B) {
    const std::size_t trimmed = convert_to_b(model, column, choice == AtomChoice::Polymer);
    const bool plddt = column == BColumn::Plddt;
    remarks.emplace_back(plddt ? "its B column holds pLDDT, which was converted to B"
                               : "its B column holds error estimates in Å, which were converted to B");
    remarks.back() += " (the model's setting b= overrules this)";
    if (trimmed > 0) {
      remarks.back() += fmt::format("; residues trimmed for {}: {}",
                                    plddt ? "a pLDDT below 70%" : "an error above 1.5 Å", trimmed);
    }
  }
  mend_occupancies(model, remarks);
  return remarks;
}

std::vector<Scatterer> scatterers_of(const gemmi::Model& model) {
  std::vector<Scatterer> scatterers;
  for_atoms(model, [&](const gemmi::Residue&, const gemmi::Atom& atom) {
    const float b = atom.aniso.nonzero() ? static_cast<float>(atom.b_eq()) : atom.b_iso;
    if (atom.occ > 0) scatterers.push_back({atom.pos, atom.element.elem, atom.occ, b});
  });
  return scatterers;
}

/// Sets `residues`, and `trace` in the file's frame.
void trace_polymer(const gemmi::Model& model, Body& body) {
  for_polymer_residues(model, [&](const gemmi::Residue& residue) {
    ++body.residues;
    append_trace(residue, body.trace);
  });
  if (!body.trace.empty()) return;
  for (const Scatterer& atom : body.members[0]) body.trace.push_back(atom.position);
}

/// The mean over all members' atoms, weighted by their electrons.
template <typename Function>
auto scattering_mean(const Body& body, const Function& function) {
  decltype(function(gemmi::Vec3())) sum{};
  double electrons = 0;
  for (const std::vector<Scatterer>& member : body.members) {
    for (const Scatterer& atom : member) {
      const double weight = atom.occupancy * std::max(gemmi::Element(atom.element).atomic_number(), 1);
      sum += function(atom.position) * weight;
      electrons += weight;
    }
  }
  return sum / electrons;
}

gemmi::Transform principal_frame(const Body& body) {
  const gemmi::Vec3 centre = scattering_mean(body, [](const gemmi::Vec3& x) { return x; });
  const auto moments = [&](int axis) {
    return scattering_mean(body, [&](const gemmi::Vec3& x) { return (x - centre) * (x - centre).at(axis); });
  };
  const gemmi::Vec3 with_x = moments(0);
  const gemmi::Vec3 with_y = moments(1);
  double variances[3];
  const gemmi::Mat33 vectors =
      gemmi::eigen_decomposition({with_x.x, with_y.y, moments(2).z, with_x.y, with_x.z, with_y.z}, variances);
  std::array<int, 3> order = {0, 1, 2};
  std::ranges::stable_sort(order, [&](int a, int b) { return variances[a] > variances[b]; });
  // An axis points to the longer tail, so that the frame does not depend on how the file was oriented.
  const auto directed_axis = [&](int rank) {
    const gemmi::Vec3 axis = vectors.column_copy(order[rank]);
    const double skew = scattering_mean(body, [&](const gemmi::Vec3& x) {
      const double along = axis.dot(x - centre);
      return along * along * along;
    });
    return skew < 0 ? -axis : axis;
  };
  const gemmi::Vec3 x = directed_axis(0);
  const gemmi::Vec3 y = directed_axis(1);
  const gemmi::Mat33 rotation = gemmi::Mat33::from_columns(x, y, x.cross(y)).transpose();
  return {rotation, -rotation.multiply(centre)};
}

void move_to_body_frame(Body& body) {
  body.to_body_frame = principal_frame(body);
  for (gemmi::Vec3& point : body.trace) point = body.to_body_frame.apply(point);
  for (std::vector<Scatterer>& member : body.members) {
    for (Scatterer& atom : member) {
      atom.position = body.to_body_frame.apply(atom.position);
      for (int axis = 0; axis < 3; ++axis) {
        body.half_extent.at(axis) = std::max(body.half_extent.at(axis), std::abs(atom.position.at(axis)));
      }
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    body.spread.at(axis) =
        std::sqrt(scattering_mean(body, [&](const gemmi::Vec3& x) { return gemmi::sq(x.at(axis)); }));
  }
}

const char* why_nothing_is_left(BColumn column) {
  if (column == BColumn::B) return "it has no atoms but waters and hydrogens; give another --model";
  return column == BColumn::Plddt ? "no residue has a pLDDT of 70% or more; give a better prediction, or add "
                                    ",b=b to --model to search with all of it"
                                  : "no residue has an estimated error of 1.5 Å or less; give a better "
                                    "prediction, or add ,b=b to --model to search with all of it";
}

std::string describe_members(std::size_t in_file, std::size_t used, double variance) {
  if (used == 1) return fmt::format("only the first of its {} MODELs is used", in_file);
  return fmt::format("{} of its {} MODELs are superposed as an ensemble, {:.2f} Å rms from their mean", used,
                     in_file, std::sqrt(variance));
}

}  // namespace

bool is_nucleotide(const gemmi::Residue& residue) {
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(residue.name);
  if (info.is_nucleic_acid() || info.is_amino_acid()) return info.is_nucleic_acid();
  return sugar_atom(residue) != nullptr && named_atom(residue, "CA") == nullptr;
}

const gemmi::Atom& central_atom(const gemmi::Residue& residue) {
  const gemmi::Atom* atom = named_atom(residue, "CA");
  if (atom == nullptr) atom = sugar_atom(residue);
  if (atom == nullptr) atom = named_atom(residue, "P");
  return atom != nullptr ? *atom : residue.atoms[0];
}

void append_trace(const gemmi::Residue& residue, std::vector<gemmi::Vec3>& trace) {
  std::array<const gemmi::Atom*, 3> marks = {named_atom(residue, "CA")};
  if (is_nucleotide(residue))
    marks = {named_atom(residue, "P"), sugar_atom(residue), named_atom(residue, "C4")};
  for (const gemmi::Atom* atom : marks) {
    if (atom != nullptr && atom->occ > 0) trace.push_back(atom->pos);
  }
}

void mend_entity_types(gemmi::Chain& chain) {
  gemmi::add_entity_types(chain, false);
  std::vector<gemmi::Residue>& residues = chain.residues;
  const auto linked = [&](std::size_t n) {
    return n > 0 && n < residues.size() &&
           (gemmi::have_peptide_bond(residues[n - 1], residues[n]) ||
            gemmi::have_nucleotide_bond(residues[n - 1], residues[n]));
  };
  for (std::size_t n = 0; n < residues.size(); ++n) {
    gemmi::Residue& residue = residues[n];
    if (residue.is_water()) {
      residue.entity_type = gemmi::EntityType::Water;
    } else if (!in_polymer(residue)) {
      const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(residue.name);
      const bool monomer = (info.is_amino_acid() || info.is_nucleic_acid()) && residue.het_flag == 'A';
      if (monomer || linked(n) || linked(n + 1)) residue.entity_type = gemmi::EntityType::Polymer;
    }
  }
}

gemmi::Structure molecule_header(const gemmi::Structure& structure) {
  gemmi::Structure header;
  header.name = structure.name;
  header.info = structure.info;
  header.entities = structure.entities;
  header.connections = structure.connections;
  header.conect_map = structure.conect_map;
  header.cispeps = structure.cispeps;
  header.helices = structure.helices;
  header.sheets = structure.sheets;
  header.mod_residues = structure.mod_residues;
  header.input_format = structure.input_format;
  header.shortened_ccd_codes = structure.shortened_ccd_codes;
  return header;
}

Mass mass_of(const gemmi::Model& model) {
  Mass mass;
  for (const gemmi::Chain& chain : model.chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      if (residue.is_water()) continue;
      double heavy = 0;
      for (const gemmi::Atom& atom : residue.atoms) {
        // gemmi lets an atom of unknown element scatter as oxygen.
        const gemmi::Element element =
            atom.element == gemmi::El::X ? gemmi::Element(gemmi::El::O) : atom.element;
        if (!atom.is_hydrogen() && atom.occ > 0) heavy += atom.occ * element.weight();
      }
      if (in_polymer(residue) && is_nucleotide(residue)) {
        mass.nucleic_acid += heavy * kNucleicHydrogenFactor;
      } else {
        mass.protein += heavy * kProteinHydrogenFactor;
      }
    }
  }
  return mass;
}

Body describe_body(gemmi::Structure structure) {
  Body body;
  for (const gemmi::Model& model : structure.models) body.members.push_back(scatterers_of(model));
  body.mass = mass_of(structure.models[0]);
  trace_polymer(structure.models[0], body);
  move_to_body_frame(body);
  body.symmetries = find_own_symmetries(structure.models[0], body);
  if (structure.models.size() > 1) {
    gemmi::Structure first = molecule_header(structure);
    first.models.push_back(structure.models[0]);
    body.ensemble = std::make_shared<gemmi::Structure>(std::exchange(structure, std::move(first)));
  }
  body.atoms = std::make_shared<gemmi::Structure>(std::move(structure));
  return body;
}

Body derive_body(const Body& source, gemmi::Structure structure) {
  const double variance = superpose_members(structure.models);
  Body body = describe_body(std::move(structure));
  body.model = source.model;
  body.predicted = source.predicted;
  body.aligned_errors = source.aligned_errors;
  body.ensemble_variance = variance;
  return body;
}

void stand_for(Body& body, const Mass& mass) {
  if (mass.total() <= body.mass.total()) return;
  body.completeness = body.mass.total() / mass.total();
  body.mass = mass;
}

Body make_body(const gemmi::Structure& structure, const std::string& name, AtomChoice choice,
               std::vector<std::string>& notes, std::optional<BColumn> b_column) {
  if (structure.models.empty()) throw InputError(name + ": it has no atoms");
  const BColumn column = b_column ? *b_column : judge_b_column(structure);
  if (b_column == BColumn::Plddt) {
    if (const auto [low, high] = gemmi::calculate_b_iso_range(structure.models[0]); low < 0 || high > 100)
      throw InputError(
          fmt::format("{}: b=plddt, but its B column runs from {:.1f} to {:.1f}", name, low, high));
  }
  gemmi::Structure prepared = molecule_header(structure);
  std::vector<std::string> remarks =
      prepare_model(prepared.models.emplace_back(structure.models[0]), choice, column);
  if (prepared.models[0].chains.empty()) throw InputError(name + ": " + why_nothing_is_left(column));
  prepared.connections = measured_links(structure);
  renumber_atoms(prepared.models[0], prepared.conect_map, 0, false);
  for (std::size_t n = 1; n < structure.models.size() && choice == AtomChoice::Polymer; ++n) {
    prepare_model(prepared.models.emplace_back(structure.models[n]), choice, column);
  }
  const double variance = superpose_members(prepared.models);
  if (structure.models.size() > 1) {
    remarks.push_back(describe_members(structure.models.size(), prepared.models.size(), variance));
  }

  Body body = describe_body(std::move(prepared));
  body.model = name;
  body.predicted = column != BColumn::B;
  body.ensemble_variance = variance;
  if (body.residues > 1 && body.members[0].size() < 2 * static_cast<std::size_t>(body.residues)) {
    remarks.emplace_back(
        "it is little more than a trace of the chain, and explains little of the scattering");
  }
  for (const std::string& remark : remarks) notes.push_back(fmt::format("{}: {}", name, remark));
  return body;
}

double estimate_rms(const Body& body, double identity) {
  return 0.0569 * std::cbrt(173.0 + std::clamp(body.residues, 125, 1500)) * std::exp(1.52 * (1 - identity));
}

}  // namespace sixfold
