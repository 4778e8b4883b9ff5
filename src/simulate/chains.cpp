#include "chains.hpp"

#include <algorithm>
#include <string_view>

namespace sixfold::simulation {
namespace {

void move_residues(std::span<gemmi::Residue> residues, const gemmi::Transform& transform) {
  for (gemmi::Residue& residue : residues)
    for (gemmi::Atom& atom : residue.atoms) atom.pos = gemmi::Position(transform.apply(atom.pos));
}

/// Turns the chain from residue `first` on about that residue's first atom.
void bend(gemmi::Chain& chain, std::size_t first, const gemmi::Vec3& axis, double angle_deg) {
  const gemmi::Vec3 pivot = chain.residues[first].atoms[0].pos;
  const gemmi::Mat33 turn = rotation_about(axis, angle_deg);
  move_residues(std::span(chain.residues).subspan(first), {turn, pivot - turn.multiply(pivot)});
}

/// Most of the error is shared by a residue and its neighbours, as it is between homologues.
void add_error(gemmi::Chain& chain, double rms, Random& random) {
  const auto gaussian = [&] { return gemmi::Vec3{random.normal(), random.normal(), random.normal()}; };
  std::vector<gemmi::Vec3> shifts;
  gemmi::Vec3 drift = gaussian();
  gemmi::Vec3 mean;
  for (const gemmi::Residue& residue : chain.residues) {
    drift = drift * 0.6 + gaussian() * 0.8;
    for (std::size_t i = 0; i < residue.atoms.size(); ++i)
      mean += shifts.emplace_back(drift + gaussian() * 0.5);
  }
  const auto count = static_cast<double>(shifts.size());
  double sum_sq = 0;
  for (gemmi::Vec3& shift : shifts) sum_sq += (shift -= mean / count).length_sq();
  const double scale = rms / std::sqrt(sum_sq / count);
  auto shift = shifts.begin();
  for (gemmi::Residue& residue : chain.residues)
    for (gemmi::Atom& atom : residue.atoms) atom.pos += gemmi::Position(*shift++ * scale);
}

void make_predicted(gemmi::Chain& chain, Random& random) {
  const std::size_t tail = chain.residues.size() - std::max<std::size_t>(chain.residues.size() / 8, 2);
  bend(chain, tail, random_direction(random), 110);
  for (std::size_t i = 0; i < chain.residues.size(); ++i) {
    const auto plddt = static_cast<float>(i < tail ? random.uniform(84, 98) : random.uniform(30, 55));
    for (gemmi::Atom& atom : chain.residues[i].atoms) atom.b_iso = plddt;
  }
}

}  // namespace

gemmi::Atom make_atom(const std::string& name, gemmi::Element element, const gemmi::Position& position,
                      double b) {
  gemmi::Atom atom;
  atom.name = name;
  atom.element = element;
  atom.pos = position;
  atom.b_iso = static_cast<float>(b);
  return atom;
}

gemmi::Chain chain_of(const Fold& fold, const SimulatedComponent& component, double d_min, Random& random) {
  const std::vector<Ball> domains = domains_of(component);
  gemmi::Chain chain("A");
  for (std::size_t i = 0; i < fold.size(); ++i) {
    const Monomer& monomer = *fold[i].monomer;
    const Ball& domain = domains[i * domains.size() / fold.size()];
    gemmi::Residue& residue = chain.residues.emplace_back();
    residue.name = monomer.name;
    residue.seqid = gemmi::SeqId(static_cast<int>(i) + 1, ' ');
    residue.het_flag = 'A';
    residue.entity_type = gemmi::EntityType::Polymer;
    for (std::size_t k = 0; k < monomer.atoms.size(); ++k) {
      const std::string& name = monomer.atoms[k].name;
      const double outwards = std::min(fold[i].atoms[k].dist(domain.centre) / domain.radius, 1.5);
      const double b = 7 * d_min * (0.8 + 0.4 * outwards * outwards) + (k < monomer.backbone_atoms ? 0 : 3) +
                       random.uniform(0, 3);
      residue.atoms.push_back(make_atom(name, gemmi::Element(name.substr(0, 1)), fold[i].atoms[k], b));
    }
  }
  return chain;
}

gemmi::Chain imperfect_copy(gemmi::Chain truth, const SimulatedComponent& component, Random& random) {
  add_error(truth, component.model_error, random);
  if (component.hinge_deg != 0) bend(truth, (truth.residues.size() + 1) / 2, {0, 0, 1}, component.hinge_deg);
  if (component.predicted) make_predicted(truth, random);
  return truth;
}

gemmi::Chain moved_chain(gemmi::Chain chain, const gemmi::Transform& transform, std::size_t index) {
  constexpr std::string_view symbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  chain.name.clear();
  if (index >= symbols.size()) chain.name += symbols[index / symbols.size() - 1];
  chain.name += symbols[index % symbols.size()];
  move_residues(chain.residues, transform);
  return chain;
}

}  // namespace sixfold::simulation
