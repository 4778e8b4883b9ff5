#include "sixfold/mr/symmetry/obeyed_groups.hpp"

#include <algorithm>
#include <map>

#include <gemmi/model.hpp>

#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

/// In Å rms. Beyond it an operator is not even pseudo-symmetry.
constexpr double kLargestImageError = 3;
/// A bound peptide may be missing from some copies.
constexpr std::size_t kShortestChainMatched = 10;
constexpr double kLeastShareInCommon = 0.7;

struct ChainTrace {
  std::string name;
  std::map<std::pair<int, std::string>, gemmi::Vec3> atoms;  ///< Fractional, by residue number and name.
};

std::vector<ChainTrace> chain_traces(const gemmi::Structure& model, const gemmi::UnitCell& cell) {
  std::vector<ChainTrace> traces;
  for (const gemmi::Chain& chain : model.models.front().chains) {
    ChainTrace trace{chain.name};
    for (const gemmi::Residue& residue : chain.residues) {
      const gemmi::Atom* atom = residue.get_ca() != nullptr ? residue.get_ca() : residue.get_p();
      if (atom != nullptr && !residue.is_water())
        trace.atoms.emplace(std::pair(*residue.seqid.num, residue.name), cell.fractionalize(atom->pos));
    }
    if (trace.atoms.size() >= kShortestChainMatched) traces.push_back(std::move(trace));
  }
  return traces;
}

using AtomPairs = std::vector<std::pair<gemmi::Vec3, gemmi::Vec3>>;

/// Empty unless they are copies, numbered alike or a whole number of hundreds apart, or from their first
/// residues.
AtomPairs atoms_in_common(const ChainTrace& a, const ChainTrace& b) {
  const int apart = b.atoms.begin()->first.first - a.atoms.begin()->first.first;
  for (const int offset : {0, apart, static_cast<int>(std::lround(apart / 100.0)) * 100}) {
    AtomPairs pairs;
    for (const auto& [residue, position] : a.atoms) {
      if (const auto other = b.atoms.find({residue.first + offset, residue.second}); other != b.atoms.end())
        pairs.emplace_back(position, other->second);
    }
    if (static_cast<double>(pairs.size()) >=
        kLeastShareInCommon * static_cast<double>(std::max(a.atoms.size(), b.atoms.size())))
      return pairs;
  }
  return {};
}

/// A rotation with the translation that best puts the crystal on itself.
struct NearOperator {
  gemmi::Transform op;
  double rmsd = 0;
  std::vector<std::size_t> partners;  ///< Of each chain.
};

class OperatorFinder {
 public:
  OperatorFinder(std::span<const ChainTrace> traces, const gemmi::UnitCell& cell,
                 const gemmi::SpaceGroup& group)
      : cell_(cell), own_(operator_transforms(group)), centring_(group.operations().cen_ops) {
    for (const ChainTrace& a : traces) {
      std::vector<AtomPairs>& row = pairs_.emplace_back();
      for (const ChainTrace& b : traces) row.push_back(&a == &b ? AtomPairs() : atoms_in_common(a, b));
    }
  }

  std::optional<NearOperator> find(const gemmi::Op::Rot& rotation) const {
    const gemmi::Mat33 matrix = gemmi::rot_as_mat33(rotation);
    std::vector<std::vector<Image>> images;
    for (std::size_t chain = 0; chain < pairs_.size(); ++chain) {
      if (images.emplace_back(images_of(chain, matrix)).empty()) return {};
    }
    std::optional<NearOperator> best;
    for (const Image& first : images.front()) {
      const NearOperator rough = matched(images, {matrix, first.shift});
      NearOperator near = matched(images, rough.op);
      if (near.rmsd < (best ? best->rmsd : kLargestImageError)) best = std::move(near);
    }
    return best;
  }

 private:
  /// A mate of another chain, which is the turned chain but for a shift.
  struct Image {
    std::size_t chain;
    gemmi::Vec3 shift;
    double mean_square;
  };

  std::vector<Image> images_of(std::size_t chain, const gemmi::Mat33& rotation) const {
    std::vector<Image> images;
    for (std::size_t other = 0; other < pairs_.size(); ++other) {
      const AtomPairs& pairs = pairs_[chain][other];
      for (const gemmi::Transform& op : std::span(own_).first(pairs.empty() ? 0 : own_.size())) {
        gemmi::Vec3 sum;
        double squares = 0;
        for (const auto& [from, to] : pairs) {
          const gemmi::Vec3 shift = op.apply(to) - rotation.multiply(from);
          sum += shift;
          squares += square_of(shift);
        }
        const auto count = static_cast<double>(pairs.size());
        const double mean_square = std::max(squares / count - square_of(sum / count), 0.0);
        if (mean_square < gemmi::sq(kLargestImageError)) images.push_back({other, sum / count, mean_square});
      }
    }
    return images;
  }

  /// With the rmsd under `op`, and a better translation.
  NearOperator matched(std::span<const std::vector<Image>> images, const gemmi::Transform& op) const {
    NearOperator near{op};
    const auto miss = [&](const Image& image) { return off_lattice(image.shift - op.vec, centring_); };
    const auto error = [&](const Image& image) { return image.mean_square + square_of(miss(image)); };
    for (const std::vector<Image>& of_one_chain : images) {
      const Image& nearest = *std::ranges::min_element(of_one_chain, {}, error);
      near.partners.push_back(nearest.chain);
      near.op.vec += miss(nearest) / static_cast<double>(images.size());
      near.rmsd += error(nearest) / static_cast<double>(images.size());
    }
    near.rmsd = std::sqrt(near.rmsd);
    return near;
  }

  double square_of(const gemmi::Vec3& shift) const { return cell_.orth.mat.multiply(shift).length_sq(); }

  const gemmi::UnitCell& cell_;
  std::vector<gemmi::Transform> own_;
  std::vector<gemmi::Op::Tran> centring_;
  std::vector<std::vector<AtomPairs>> pairs_;
};

using NearOperators = std::map<gemmi::Op::Rot, NearOperator>;

std::optional<ObeyedGroup> obeyed_group(const PointGroupSetting& setting, const NearOperators& further,
                                        std::span<const ChainTrace> traces, const gemmi::SpaceGroup& group) {
  ObeyedGroup obeyed{setting};
  std::vector<gemmi::Transform> operators = operator_transforms(group);
  const std::size_t index = setting.rotations.size() / operators.size();
  std::vector<const NearOperator*> used;
  for (const auto& [rotation, near] : further) {
    if (!std::ranges::binary_search(setting.rotations, rotation)) continue;
    used.push_back(&near);
    operators.push_back(near.op);
    obeyed.rmsd = std::max(obeyed.rmsd, near.rmsd);
  }
  if (operators.size() < setting.rotations.size()) return {};
  std::vector<bool> is_image(traces.size());
  for (std::size_t chain = 0; chain < traces.size(); ++chain) {
    if (is_image[chain]) continue;
    obeyed.chains.push_back(traces[chain].name);
    for (const NearOperator* near : used) is_image[near->partners[chain]] = true;
  }
  if (obeyed.chains.size() * index != traces.size()) return {};
  obeyed.identified = identify_space_group(setting, operators);
  return obeyed.identified.misfit < kLargestImageError ? std::optional(std::move(obeyed)) : std::nullopt;
}

}  // namespace

std::vector<ObeyedGroup> groups_obeyed_by(const gemmi::Structure& model, const gemmi::UnitCell& cell,
                                          const gemmi::SpaceGroup& group) {
  const std::vector<gemmi::Op> laws = twin_laws(cell, group);
  if (laws.empty()) return {};
  const std::vector<ChainTrace> traces = chain_traces(model, cell);
  if (traces.size() < 2) return {};
  const OperatorFinder finder(traces, cell, group);
  NearOperators further;
  for (const gemmi::Op& law : laws) {
    const gemmi::Op proper{law.det_rot() > 0 ? law.rot : law.negated_rot(), {}};
    for (const gemmi::Op::Rot& own : rotations_in(group)) {
      const gemmi::Op::Rot rotation = proper.combine({own, {}}).rot;
      if (std::optional<NearOperator> near = finder.find(rotation))
        further.emplace(rotation, std::move(*near));
    }
  }
  if (further.empty()) return {};
  std::vector<ObeyedGroup> groups;
  for (const PointGroupSetting& setting : supergroups_of(cell, group)) {
    if (std::optional<ObeyedGroup> obeyed = obeyed_group(setting, further, traces, group))
      groups.push_back(std::move(*obeyed));
  }
  return groups;
}

}  // namespace sixfold
