// What non-crystallographic symmetry proposes, against the coordinates of a simulated ring.
#include "sixfold/mr/search/ncs.hpp"

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/model.hpp>
#include <gemmi/qcp.hpp>

#include "sixfold/mr/rigid_body/packing.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/simulate/simulate.hpp"

using namespace sixfold;

namespace {

std::vector<gemmi::Position> atoms_of(const gemmi::Chain& chain) {
  std::vector<gemmi::Position> atoms;
  for (const gemmi::Residue& residue : chain.residues) {
    for (const gemmi::Atom& atom : residue.atoms) atoms.push_back(atom.pos);
  }
  return atoms;
}

struct RingCrystal {
  RingCrystal(const std::string& group, int copies, int ring)
      : simulated(simulate_crystal({.space_group = group,
                                    .components = {{.residues = 50, .copies = copies}},
                                    .d_min = 3.4,
                                    .ring = ring})),
        crystal(simulated.data, prepare_observations(simulated.data, threads), SpaceGroupChoice::None, 3.4,
                {}) {
    std::vector<std::string> notes;
    bodies.add(make_body(*simulated.search_models[0], "model", AtomChoice::Polymer, notes), Splitting::None);
    const std::vector<gemmi::Position> model = atoms_of(simulated.search_models[0]->models[0].chains[0]);
    for (const gemmi::Chain& chain : simulated.placed_model->models[0].chains) {
      const gemmi::Transform from_file =
          gemmi::superpose_positions(atoms_of(chain).data(), model.data(), model.size(), nullptr).transform;
      truth.push_back(pose_of(0, from_file.combine(bodies[0].to_body_frame.inverse()), crystal.cell()));
    }
  }

  ThreadPool threads{1};
  SimulatedCrystal simulated;
  Crystal crystal;
  Bodies bodies;
  std::vector<Pose> truth;
};

}  // namespace

TEST_CASE("the self-rotation function turns one copy of a ring into each of the others") {
  RingCrystal ring(GENERATE("P 1", "P 1 21 1", "P 31"), 5, 5);
  const PointGroup& point_group = ring.crystal.point_group();
  std::vector<Quaternion> peaks =
      self_rotation_peaks(ring.crystal, ring.bodies[0].spread.length(), ring.threads);
  INFO(ring.simulated.data.space_group->xhm() << ": " << peaks.size() << " peaks");
  // They are the highest: four of the ring's own for each mate, and room for two more.
  peaks.resize(std::min(peaks.size(), 6 * point_group.rotations().size()));
  for (const Pose& other : std::span(ring.truth).subspan(1)) {
    CHECK(std::ranges::any_of(peaks, [&](const Quaternion& peak) {
      return point_group.are_near(kernels::product(peak, ring.truth[0].rotation), other.rotation,
                                  gemmi::rad(4));
    }));
  }
}

TEST_CASE("two neighbours in a ring propose the next on each side, and complete another ring") {
  const RingCrystal ring(GENERATE("P 1 21 1", "C 1 2 1"), 8, 4);
  const Packing packing(ring.crystal, ring.bodies);
  const std::vector<Pose> placed{ring.truth[0], ring.truth[1], ring.truth[4]};
  const std::vector<Pose> proposed = poses_by_ncs(ring.crystal, ring.bodies, 0, placed, {});
  const auto times_proposed = [&](std::size_t copy) {
    return std::ranges::count_if(proposed, [&](const Pose& pose) {
      return packing.are_same(std::array{placed[0], pose}, std::array{placed[0], ring.truth[copy]}, 0);
    });
  };
  for (const std::size_t copy : {2, 3, 5, 7}) CHECK(times_proposed(copy) > 0);
  for (const std::size_t copy : {0, 1, 4}) CHECK(times_proposed(copy) == 0);
}
