#include "fold.hpp"

#include <algorithm>
#include <numbers>
#include <string_view>

namespace sixfold::simulation {
namespace {

/// Each letter appears about as often as its amino acid does in proteins.
constexpr std::string_view side_chain_letters = "LLLLLVVVVIIISSSTTTEEEEKKKKRRRDDDNNQQFFFYYHMCWAA";
constexpr int trials_per_segment = 80;

template <typename List>
auto pick(const List& list, Random& random) {
  return list[random.below(list.size())];
}

/// A loop, and then a helix or a strand.
struct SegmentShape {
  int loop = 0;
  int length = 0;
  bool helix = true;
  double reach = 0;  ///< How far from its domain's centre it may go, in Å.
};

Torsions jittered(Torsions torsions, double spread_deg, Random& random) {
  for (double& torsion : torsions) torsion += random.uniform(-spread_deg, spread_deg);
  return torsions;
}

/// Only the backbone: side chains are chosen once its path is settled.
BuiltResidue draw_amino_acid(bool in_loop, bool helix, const Anchor& before, Random& random) {
  static constexpr std::array<Torsions, 7> ramachandran{
      {{-62, -42}, {-118, 132}, {-70, 145}, {-90, 0}, {-140, 155}, {-85, 120}, {75, 20}}};
  const Torsions torsions = in_loop ? jittered(pick(ramachandran, random), 22, random)
                                    : jittered(ramachandran[helix ? 0 : 1], 4, random);
  return build_residue(amino_acid(torsions[0] > 0 ? 'G' : 'A'), torsions, before);
}

/// A-form stacks, joined by loops in other staggered conformations.
BuiltResidue draw_nucleotide(bool in_loop, const Anchor& before, Random& random) {
  Torsions torsions{-150, -72, -66, 174, 54, -160};
  if (in_loop) {
    static constexpr std::array<double, 3> staggered{-65, 65, 180};
    for (const int free_torsion : {1, 2}) torsions[free_torsion] = pick(staggered, random);
    torsions[5] = random.uniform(-180, -90);
  }
  const Monomer& monomer = nucleotide(pick(std::string_view("ACGU"), random));
  return build_residue(monomer, jittered(torsions, in_loop ? 25 : 3, random), before);
}

class Grower {
 public:
  Grower(const SimulatedComponent& component, std::span<const Site> sites, Occupancy& occupancy,
         Random& random)
      : component_(component),
        domains_(domains_of(component)),
        sites_(sites),
        occupancy_(occupancy),
        random_(random) {
    const double elongation = random.uniform(1.05, 1.3);
    squeeze_ = {1 / elongation, 1, elongation};
  }

  std::optional<Fold> grow() {
    struct Checkpoint {
      std::size_t residues;
      std::size_t occupancy;
    };
    std::vector<Checkpoint> checkpoints;
    std::size_t longest = 0;
    int failures = 0;  // Since the chain was last at its longest.
    while (std::ssize(fold_) < component_.residues) {
      checkpoints.push_back({fold_.size(), occupancy_.mark()});
      if (add_segment(draw_shape(failures))) {
        if (fold_.size() > longest) failures = 0;
        longest = std::max(longest, fold_.size());
        continue;
      }
      if (++failures > 40) return std::nullopt;
      // The longer a dead end lasts, the further back the chain is cut.
      const std::size_t kept =
          checkpoints.size() - std::min<std::size_t>(checkpoints.size(), 1 + failures / 3);
      fold_.resize(checkpoints[kept].residues);
      occupancy_.roll_back(checkpoints[kept].occupancy);
      checkpoints.resize(kept);
    }
    for (std::size_t i = 1; i < fold_.size(); ++i)
      if (fold_[i].monomer == &amino_acid('A')) add_side_chain(i);
    return std::move(fold_);
  }

 private:
  /// From its domain's centre, in a metric that makes the domain an ellipsoid. Near a hinge the centre
  /// glides from one domain to the next.
  double distance_sq(const BuiltResidue& residue, std::size_t index) const {
    const double past_hinge = static_cast<double>(index) - component_.residues / 2.0;
    const double share = std::clamp(0.5 + past_hinge / (1.5 * domains_[0].radius), 0.0, 1.0);
    const gemmi::Vec3 d =
        residue.atoms[1] - domains_.front().centre * (1 - share) - domains_.back().centre * share;
    return gemmi::Vec3(d.x * squeeze_.x, d.y * squeeze_.y, d.z * squeeze_.z).length_sq();
  }

  SegmentShape draw_shape(int failures) {
    const double radius = std::min(domains_[0].radius, 18.0) / (1 + 0.03 * failures);
    SegmentShape shape{2 + static_cast<int>(random_.below(4)), 0, random_.uniform() < 0.55};
    if (component_.nucleic_acid) shape = {shape.loop - 1, 0, false};
    const double rise = component_.nucleic_acid ? 4 : (shape.helix ? 1.5 : 3.3);
    shape.length = shape.loop + static_cast<int>(random_.uniform(1.1, 1.7) * radius / rise);
    shape.length = std::min(shape.length, component_.residues - static_cast<int>(fold_.size()));
    // Nucleic acids fold more loosely than proteins.
    shape.reach = domains_[0].radius * ((component_.nucleic_acid ? 1.8 : 1.25) + 0.015 * failures) + 2;
    return shape;
  }

  AtomTag tag_of(const Site& site, const BuiltResidue& residue, std::size_t index, std::size_t atom) const {
    return {site.molecule, static_cast<int>(index), atom < residue.monomer->backbone_atoms};
  }

  bool has_room(const BuiltResidue& residue, std::size_t index) const {
    for (const Site& site : sites_)
      for (std::size_t atom = 0; atom < residue.atoms.size(); ++atom)
        if (occupancy_.clashes(gemmi::Position(site.to_crystal.apply(residue.atoms[atom])),
                               tag_of(site, residue, index, atom)))
          return false;
    return true;
  }

  /// Adds the atoms one by one, so that they are tested against each other's mates too.
  bool occupy(const BuiltResidue& residue, std::size_t index, std::size_t first_atom) {
    const std::size_t mark = occupancy_.mark();
    for (std::size_t atom = first_atom; atom < residue.atoms.size(); ++atom)
      for (const Site& site : sites_) {
        const gemmi::Position position(site.to_crystal.apply(residue.atoms[atom]));
        const AtomTag tag = tag_of(site, residue, index, atom);
        occupancy_.add(position, tag);
        if (occupancy_.clashes(position, tag)) {
          occupancy_.roll_back(mark);
          return false;
        }
      }
    return true;
  }

  /// Ends early, with room to turn, if it meets an obstacle. Empty if that leaves nothing but the loop.
  Fold draw_segment(const SegmentShape& shape, Anchor anchor) {
    Fold segment;
    for (int retries = 0; std::ssize(segment) < shape.length;) {
      const bool in_loop = std::ssize(segment) < shape.loop;
      const std::size_t index = fold_.size() + segment.size();
      BuiltResidue residue = component_.nucleic_acid ? draw_nucleotide(in_loop, anchor, random_)
                                                     : draw_amino_acid(in_loop, shape.helix, anchor, random_);
      if (distance_sq(residue, index) < gemmi::sq(shape.reach) && has_room(residue, index)) {
        anchor = segment.emplace_back(std::move(residue)).anchor();
      } else if (!in_loop || ++retries > (component_.nucleic_acid ? 12 : 2)) {
        const std::ptrdiff_t kept = std::ssize(segment) - (shape.helix ? 3 : 2);
        segment.resize(kept >= shape.loop ? kept : 0);
        break;
      }
    }
    return segment;
  }

  /// Lower for segments that are long, and near the centre.
  double sprawl_of(const Fold& segment) const {
    double sum = 0;
    for (std::size_t i = 0; i < segment.size(); ++i) sum += distance_sq(segment[i], fold_.size() + i);
    const auto length = static_cast<double>(segment.size());
    return std::sqrt(sum / length) / domains_[0].radius + 1.5 / length;
  }

  Anchor next_anchor() {
    if (!fold_.empty()) return fold_.back().anchor();
    const Ball& ball = domains_[0];
    return free_anchor(ball.centre + gemmi::Position(random_direction(random_) * 0.7 * ball.radius), random_);
  }

  /// Of many random paths, takes the most compact that fits.
  bool add_segment(const SegmentShape& shape) {
    std::vector<std::pair<double, Fold>> candidates;
    for (int trial = 0; trial < trials_per_segment; ++trial)
      if (Fold segment = draw_segment(shape, next_anchor()); !segment.empty())
        candidates.emplace_back(sprawl_of(segment), std::move(segment));
    std::ranges::stable_sort(candidates, {}, &std::pair<double, Fold>::first);
    return std::ranges::any_of(candidates, [&](const auto& candidate) { return accept(candidate.second); });
  }

  bool accept(const Fold& segment) {
    const std::size_t first = fold_.size();
    const std::size_t mark = occupancy_.mark();
    for (std::size_t i = 0; i < segment.size(); ++i)
      if (!occupy(segment[i], first + i, 0)) {
        occupancy_.roll_back(mark);
        return false;
      }
    fold_.insert(fold_.end(), segment.begin(), segment.end());
    return true;
  }

  /// The residue stays an alanine if nothing that is tried fits.
  void add_side_chain(std::size_t index) {
    static constexpr std::array<double, 4> rotamers{180, 180, -65, 62};
    for (int kind = 0; kind < 6; ++kind) {
      const Monomer& monomer = amino_acid(pick(side_chain_letters, random_));
      for (int trial = 0; trial < 5; ++trial) {
        Torsions torsions = fold_[index].torsions;
        for (std::size_t chi = 2; chi < torsions.size(); ++chi) {
          const double rotamer = pick(rotamers, random_);
          torsions[chi] = rotamer + random_.uniform(-12, 12);
        }
        BuiltResidue residue = build_residue(monomer, torsions, fold_[index - 1].anchor());
        if (occupy(residue, index, monomer.backbone_atoms)) {
          fold_[index] = std::move(residue);
          return;
        }
      }
    }
  }

  const SimulatedComponent& component_;
  std::vector<Ball> domains_;
  std::span<const Site> sites_;
  Occupancy& occupancy_;
  Random& random_;
  gemmi::Vec3 squeeze_;
  Fold fold_;
};

}  // namespace

double volume_of(const SimulatedComponent& component) {
  return component.residues * (component.nucleic_acid ? 320 * 0.85 : 108 * 1.23);
}

std::vector<Ball> domains_of(const SimulatedComponent& component) {
  const auto radius_of = [](double volume) { return std::cbrt(volume * 3 / (4 * std::numbers::pi)); };
  if (component.hinge_deg == 0) return {{{}, radius_of(volume_of(component))}};
  const double radius = radius_of(volume_of(component) / 2);
  return {{{-1.15 * radius, 0, 0}, radius}, {{1.15 * radius, 0, 0}, radius}};
}

std::optional<Fold> grow_fold(const SimulatedComponent& component, std::span<const Site> sites,
                              Occupancy& occupancy, Random& random) {
  return Grower(component, sites, occupancy, random).grow();
}

std::optional<std::vector<gemmi::Position>> dock(std::span<const gemmi::Position> atoms, const Ball& target,
                                                 int molecule, Occupancy& occupancy, Random& random) {
  constexpr int trials = 20000;
  const AtomTag tag{molecule};
  const std::size_t mark = occupancy.mark();
  for (int trial = 0; trial < trials; ++trial) {
    const double distance = (target.radius + 5) * (0.5 + 1.2 * trial / trials);
    const gemmi::Transform pose{random_rotation(random), random_direction(random) * distance + target.centre};
    std::vector<gemmi::Position> placed;
    for (const gemmi::Position& atom : atoms) {
      const gemmi::Position position(pose.apply(atom));
      occupancy.add(position, tag);
      if (occupancy.clashes(position, tag)) break;
      placed.push_back(position);
    }
    if (placed.size() == atoms.size()) return placed;
    occupancy.roll_back(mark);
  }
  return std::nullopt;
}

}  // namespace sixfold::simulation
