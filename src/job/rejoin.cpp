#include "rejoin.hpp"

#include <algorithm>
#include <map>

#include <gemmi/model.hpp>

namespace sixfold {
namespace {

using gemmi::Vec3;

/// In Å. Neighbouring trace atoms lie 4 to 7 apart, and the residues at a hinge are the least rigid.
constexpr double kWidestGap = 12;
constexpr int kNoMolecule = -1;

/// Trace atoms in the body frame, by chain and residue number.
using NumberedTrace = std::map<std::pair<std::string, int>, Vec3>;

NumberedTrace numbered_trace(const Body& body) {
  NumberedTrace trace;
  for (const gemmi::Chain& chain : body.users_atoms().models.front().chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      const gemmi::Atom* atom = residue.get_ca() != nullptr ? residue.get_ca() : residue.get_p();
      if (atom != nullptr && residue.seqid.num.has_value())
        trace[{chain.name, *residue.seqid.num}] = body.to_body_frame.apply(atom->pos);
    }
  }
  return trace;
}

struct Link {
  std::size_t domain = 0;
  gemmi::Transform mate;
  double gap = kWidestGap;
};

class Joiner {
 public:
  Joiner(std::span<Placement> placements, const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group)
      : placements_(placements),
        cell_(cell),
        operators_(group.operations()),
        molecules_(placements.size(), kNoMolecule) {
    for (const Placement& placement : placements) {
      if (!placement.body->part.empty() && !traces_.contains(placement.body))
        traces_[placement.body] = numbered_trace(*placement.body);
    }
  }

  std::vector<int> join() {
    int count = 0;
    for (std::size_t first = 0; first < placements_.size(); ++first) {
      if (molecules_[first] != kNoMolecule) continue;
      molecules_[first] = count++;
      std::vector<Placement> molecule{placements_[first]};
      for (Link link = closest_link(molecule); link.gap < kWidestGap; link = closest_link(molecule)) {
        placements_[link.domain].to_crystal = link.mate;
        molecules_[link.domain] = molecules_[first];
        molecule.push_back(placements_[link.domain]);
      }
    }
    return molecules_;
  }

 private:
  Link closest_link(const std::vector<Placement>& molecule) const {
    Link best;
    for (std::size_t i = 0; i < placements_.size(); ++i) {
      const Body* body = placements_[i].body;
      if (molecules_[i] != kNoMolecule || std::ranges::count(molecule, body, &Placement::body) > 0) continue;
      for (const Placement& member : molecule) {
        if (member.body->model == body->model && !member.body->part.empty() && !body->part.empty())
          try_junctions(member, i, best);
      }
    }
    return best;
  }

  void try_junctions(const Placement& member, std::size_t domain, Link& best) const {
    const NumberedTrace& own = traces_.at(member.body);
    for (const auto& [residue, position] : traces_.at(placements_[domain].body)) {
      for (const int step : {-1, 1}) {
        const auto neighbour = own.find({residue.first, residue.second + step});
        if (neighbour != own.end())
          try_mates(member.to_crystal.apply(neighbour->second), domain, position, best);
      }
    }
  }

  void try_mates(const Vec3& target, std::size_t domain, const Vec3& end, Link& best) const {
    for (const gemmi::Op& op : operators_) {
      gemmi::Transform mate = cell_.op_as_transform(op).combine(placements_[domain].to_crystal);
      const Vec3 apart = target - mate.apply(end);
      const Vec3 gap =
          cell_.orth.mat.multiply(gemmi::Fractional(cell_.frac.mat.multiply(apart)).wrap_to_zero());
      mate.vec += apart - gap;
      if (gap.length() < best.gap) best = {domain, mate, gap.length()};
    }
  }

  std::span<Placement> placements_;
  const gemmi::UnitCell& cell_;
  gemmi::GroupOps operators_;
  std::map<const Body*, NumberedTrace> traces_;
  std::vector<int> molecules_;
};

}  // namespace

std::vector<int> rejoin_domains(std::span<Placement> placements, const gemmi::UnitCell& cell,
                                const gemmi::SpaceGroup& group) {
  return Joiner(placements, cell, group).join();
}

}  // namespace sixfold
