#include "trials.hpp"

#include <algorithm>

#include <gemmi/qcp.hpp>

#include "sixfold/mr/rigid_body/poses.hpp"

namespace sixfold {
namespace {

std::vector<refine::FlexibleAtom> flexible_atoms_of(const Body& body) {
  std::vector<refine::FlexibleAtom> atoms;
  for (const Scatterer& atom : body.members.front()) {
    const int electrons = std::max(gemmi::Element(atom.element).atomic_number(), 1);
    atoms.push_back({atom.position, atom.b, atom.occupancy * electrons / 6.0});
  }
  return atoms;
}

/// Points of a body, and where they have gone.
struct BentPoints {
  std::vector<gemmi::Position> from, to;
  std::vector<double> weights;

  void add(const gemmi::Vec3& point, const refine::FlexibleAtom& bent) {
    from.emplace_back(point);
    to.emplace_back(bent.position);
    // The atoms that bending has sharpened are those that the data have placed.
    weights.push_back(1 / gemmi::sq(bent.b));
  }

  /// Leaves it alone if the points, as of a few ions, do not fix a rotation.
  void lay(Pose& pose, const gemmi::UnitCell& cell) const {
    constexpr std::size_t kFewestPoints = 10;
    if (from.size() < kFewestPoints) return;
    const Pose laid = pose_of(
        pose.body, gemmi::superpose_positions(to.data(), from.data(), to.size(), weights.data()).transform,
        cell);
    pose.rotation = laid.rotation;
    std::ranges::copy(laid.centre, pose.centre);
  }
};

}  // namespace

bool is_same_placement(const Scorer& scorer, const Solution& first, const Solution& second) {
  return first.group == second.group && first.copies.size() == second.copies.size() &&
         scorer.packing().are_same(first.whole_poses(), second.whole_poses(), first.group);
}

std::shared_ptr<const refine::FlexibleModel> Trials::model_of(std::span<const Pose> poses) {
  std::vector<int> bodies(poses.size());
  std::ranges::transform(poses, bodies.begin(), &Pose::body);
  const auto [known, is_new] = models_.try_emplace(bodies);
  if (!is_new) return known->second;
  std::vector<std::vector<refine::FlexibleAtom>> parts;
  parts.reserve(bodies.size());
  for (const int body : bodies) parts.push_back(flexible_atoms_of(scorer_.bodies()[body]));
  auto model = std::make_shared<const refine::FlexibleModel>(parts);
  if (cross_validation_.can_fit(*model)) known->second = std::move(model);
  return known->second;
}

std::optional<BentTrial> Trials::make(const Solution& solution) {
  const gemmi::UnitCell& cell = scorer_.crystal().cell();
  BentTrial trial{solution};
  std::vector<Pose> poses = scorer_.fixed();
  for (const ModelCopy& copy : in_parts(solution, scorer_.bodies(), cell).copies) {
    trial.first_part.push_back(static_cast<int>(poses.size()));
    if (copy.parts.empty()) poses.push_back(copy.pose);
    poses.insert(poses.end(), copy.parts.begin(), copy.parts.end());
  }
  trial.first_part.push_back(static_cast<int>(poses.size()));
  trial.bent.model = model_of(poses);
  if (!trial.bent.model) return {};
  trial.bent.group = solution.group;
  for (const Pose& pose : poses)
    trial.bent.to_crystal.push_back(placement_of(pose, scorer_.bodies(), cell).to_crystal);
  return trial;
}

BentTrial* Trials::find(const Solution& solution) {
  const auto found = std::ranges::find_if(
      trials_, [&](const BentTrial& trial) { return is_same_placement(scorer_, trial.solution, solution); });
  return found != trials_.end() ? &*found : nullptr;
}

BentTrial* Trials::add(const Solution& solution) {
  std::optional<BentTrial> made = make(solution);
  return made ? &trials_.emplace_back(std::move(*made)) : nullptr;
}

BentTrial* Trials::enter(const Solution& solution) {
  BentTrial* known = find(solution);
  return known != nullptr ? known : add(solution);
}

BentTrial* Trials::enter_exactly(const Solution& solution) {
  const auto lie_alike = [](const Pose& a, const Pose& b) {
    return a.body == b.body && std::ranges::equal(a.centre, b.centre);
  };
  const auto known = std::ranges::find_if(trials_, [&](const BentTrial& trial) {
    return trial.solution.group == solution.group &&
           std::ranges::equal(trial.solution.poses(), solution.poses(), lie_alike);
  });
  return known != trials_.end() ? &*known : add(solution);
}

void Trials::advance(std::span<BentTrial* const> trials, int stages) const {
  std::vector<refine::BentPlacement*> placements;
  for (BentTrial* trial : trials) {
    if (std::ranges::count(placements, &trial->bent) == 0) placements.push_back(&trial->bent);
  }
  scorer_.scheduler().set_deadline(deadline_);
  cross_validation_.advance(placements, stages, scorer_.scheduler());
  scorer_.scheduler().set_deadline({});
}

std::vector<BentBody> Trials::bent_bodies(const BentTrial& trial) const {
  const std::vector<refine::FlexibleAtom> atoms = trial.bent.bent_atoms();
  const std::vector<int>& first_atom = trial.bent.model->first_atom;
  std::vector<BentBody> bodies;
  for (std::size_t copy = 0; copy < trial.solution.copies.size(); ++copy) {
    const int whole = trial.solution.copies[copy].pose.body;
    const std::vector<int>& parts = scorer_.bodies().parts_of(whole);
    for (int part = trial.first_part[copy]; part < trial.first_part[copy + 1]; ++part) {
      BentBody& body =
          bodies.emplace_back(copy, parts.empty() ? whole : parts[part - trial.first_part[copy]]);
      for (int i = first_atom[part]; i < first_atom[part + 1]; ++i)
        body.atoms.push_back({atoms[i].position, atoms[i].b});
    }
  }
  return bodies;
}

Solution Trials::settled(const BentTrial& trial) const {
  const Bodies& bodies = scorer_.bodies();
  const gemmi::UnitCell& cell = scorer_.crystal().cell();
  Solution solution = trial.solution;
  std::vector<BentPoints> wholes(solution.copies.size());
  for (const BentBody& bent : bent_bodies(trial)) {
    ModelCopy& copy = solution.copies[bent.copy];
    const Body& body = bodies[bent.body];
    const gemmi::Transform to_whole =
        bodies[copy.pose.body].to_body_frame.combine(body.to_body_frame.inverse());
    BentPoints own;
    for (std::size_t i = 0; i < bent.atoms.size(); ++i) {
      const gemmi::Vec3& point = body.members.front()[i].position;
      own.add(point, {bent.atoms[i].position, bent.atoms[i].b});
      wholes[bent.copy].add(to_whole.apply(point), {bent.atoms[i].position, bent.atoms[i].b});
    }
    const auto part = std::ranges::find(copy.parts, bent.body, &Pose::body);
    if (part != copy.parts.end()) own.lay(*part, cell);
  }
  for (std::size_t copy = 0; copy < wholes.size(); ++copy) wholes[copy].lay(solution.copies[copy].pose, cell);
  return solution;
}

}  // namespace sixfold
