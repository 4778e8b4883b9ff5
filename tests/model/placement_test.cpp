#include "sixfold/model/placement.hpp"

#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/modify.hpp>

#include "model/molecules.hpp"

namespace sixfold::test {
namespace {

using gemmi::Transform;
using gemmi::Vec3;

/// The shifts are from International Tables A, table 3.5.2; `polar` is free to any extent.
struct Crystal {
  const char* symbol;
  std::array<double, 6> parameters;
  Vec3 allowed;
  Vec3 polar;
  Vec3 forbidden;

  gemmi::UnitCell cell() const { return gemmi::UnitCell(parameters); }
  const gemmi::SpaceGroup& group() const { return gemmi::get_spacegroup_by_name(symbol); }
  int order() const { return group().operations().order(); }

  /// By way of fractional coordinates.
  Transform mate(const Transform& pose, int operation, const Vec3& shift) const {
    const gemmi::Op op = group().operations().get_op(operation);
    const Transform fractional{gemmi::rot_as_mat33(op), gemmi::tran_as_vec3(op) + shift};
    return cell().orth.combine(fractional).combine(cell().frac).combine(pose);
  }
  Placement random_placement(const Body& body, Random& random) const {
    const Vec3 centre(random.uniform(-1, 2), random.uniform(-1, 2), random.uniform(-1, 2));
    return {&body, {random_rotation(random), cell().orth.apply(centre)}};
  }
  /// Each placement under an operator and a lattice translation of its own.
  std::vector<Placement> scattered(std::vector<Placement> placements, const Vec3& shift,
                                   Random& random) const {
    for (Placement& placement : placements) {
      const Vec3 whole(static_cast<double>(random.below(5)) - 2, 1, static_cast<double>(random.below(3)));
      placement.to_crystal =
          mate(placement.to_crystal, static_cast<int>(random.below(order())), shift + whole);
    }
    return placements;
  }
};

Crystal any_crystal() {
  constexpr double kThird = 1.0 / 3;
  return GENERATE(values<Crystal>({
      {"P 1", {38, 44, 51, 78, 99, 107}, {}, {0.31, 0.77, 0.13}, {}},
      {"P 1 21 1", {48, 54, 51, 90, 111, 90}, {0.5, 0, 0.5}, {0, 0.37, 0}, {0.25, 0, 0}},
      {"C 1 2 1", {88, 54, 51, 90, 121, 90}, {0, 0, 0.5}, {0, 0.81, 0}, {0, 0, 0.25}},
      {"P 21 21 21", {58, 64, 71, 90, 90, 90}, {0.5, 0.5, 0}, {}, {0, 0.2, 0}},
      {"I 41", {88, 88, 61, 90, 90, 90}, {0.5, 0.5, 0}, {0, 0, 0.43}, {0, 0.5, 0}},
      {"R 3:H", {108, 108, 61, 90, 90, 120}, {kThird, 2 * kThird, 0}, {0, 0, 0.21}, {0.5, 0, 0}},
      {"R 3:R", {58, 58, 58, 75, 75, 75}, {}, {0.58, 0.58, 0.58}, {0.5, 0, 0}},
      {"P 61 2 2", {78, 78, 131, 90, 90, 120}, {0, 0, 0.5}, {}, {kThird, 2 * kThird, 0}},
      {"F 2 3", {140, 140, 140, 90, 90, 90}, {0.25, 0.25, 0.25}, {}, {0.25, 0, 0}},
  }));
}

const Body& large_body() {
  static const Body body = body_of(globule(70, 1));
  return body;
}

const Body& small_body() {
  static const Body body = body_of(globule(30, 2));
  return body;
}

std::vector<Placement> three_placements(const Crystal& crystal, Random& random) {
  return {crystal.random_placement(large_body(), random), crystal.random_placement(small_body(), random),
          crystal.random_placement(large_body(), random)};
}

/// For each trace atom of one placement, the distance to the nearest of another molecule, by gemmi.
std::vector<double> least_distances(const Crystal& crystal, std::span<const Placement> placements,
                                    std::size_t index) {
  gemmi::UnitCell cell = crystal.cell();
  cell.set_cell_images_from_spacegroup(&crystal.group());
  std::vector<double> distances;
  for (const Vec3& point : placements[index].body->trace) {
    const gemmi::Position here(placements[index].to_crystal.apply(point));
    double least = HUGE_VAL;
    for (const Placement& other : placements) {
      const gemmi::Asu asu = &other == &placements[index] ? gemmi::Asu::Different : gemmi::Asu::Any;
      for (const Vec3& partner : other.body->trace) {
        const gemmi::Position there(other.to_crystal.apply(partner));
        least = std::min(least, cell.find_nearest_image(here, there, asu).dist());
      }
    }
    distances.push_back(least);
  }
  return distances;
}

gemmi::Structure structure_of(std::span<const Placement> placements, const Crystal& crystal) {
  std::vector<PlacedBody> bodies;
  for (const Placement& placement : placements)
    bodies.push_back({placement, static_cast<int>(bodies.size())});
  return *assemble(bodies, crystal.cell(), crystal.group()).structure;
}

TEST_CASE("clashes agree with a search over every pair of atoms") {
  const Crystal crystal = any_crystal();
  Random random(3);
  const PackingCheck check(std::array{&large_body(), &small_body()}, crystal.cell());
  double found = 0;
  double expected = 0;
  for (int trial = 0; trial < 24; ++trial) {
    const std::vector<Placement> placements = three_placements(crystal, random);
    const std::vector<double> distances = least_distances(crystal, placements, trial % 2);
    const auto share_within = [&](double limit) {
      return 1.0 * std::ranges::count_if(distances, [&](double d) { return d < limit; }) / distances.size();
    };
    const double share = check.clash_share(placements, trial % 2, crystal.group());
    CAPTURE(crystal.symbol, trial);
    // A point is up to 0.87 Å from the centre of its voxel.
    CHECK(share >= share_within(2.13));
    CHECK(share <= share_within(3.87));
    found += share;
    expected += share_within(3);
  }
  CHECK(std::abs(found / expected - 1) < 0.05);
}

TEST_CASE("solutions are the same under symmetry and an allowed origin, and under nothing else") {
  const Crystal crystal = any_crystal();
  CAPTURE(crystal.symbol);
  Random random(4);
  const std::vector<Placement> first = three_placements(crystal, random);
  const auto same = [&](const std::vector<Placement>& second) {
    return same_solution(first, second, crystal.cell(), crystal.group(), 1);
  };
  std::vector<Placement> second = crystal.scattered(first, crystal.allowed + crystal.polar, random);
  std::swap(second[0], second[2]);
  CHECK(same(second));
  CHECK_FALSE(same({second[0], second[1]}));
  CHECK_FALSE(same({second[0], second[1], second[0]}));
  if (crystal.order() > 1) CHECK_FALSE(same(crystal.scattered(first, crystal.forbidden, random)));

  std::vector<Placement> one_shifted = first;
  one_shifted[1].to_crystal = crystal.mate(first[1].to_crystal, 0, crystal.allowed + crystal.polar);
  CHECK_FALSE(same(one_shifted));

  for (const double error : {0.8, 2.0}) {
    std::vector<Placement> moved = second;
    moved[0].to_crystal.vec += random_direction(random) * error;
    CHECK(same(moved) == (error < 1));
    const double angle = error / std::hypot(large_body().spread.x, large_body().spread.y);
    const gemmi::Mat33 turn(std::cos(angle), -std::sin(angle), 0, std::sin(angle), std::cos(angle), 0, 0, 0,
                            1);
    moved = second;
    moved[0].to_crystal.mat = moved[0].to_crystal.mat.multiply(turn);
    CHECK(same(moved) == (error < 1));
  }
}

TEST_CASE("a dimer turned about its own two-fold axis is the same solution") {
  const Transform two_fold{{-1, 0, 0, 0, 1, 0, 0, 0, -1}, {40, 0, 60}};
  gemmi::Structure structure = globule(30);
  const bool symmetric = GENERATE(true, false);
  gemmi::Chain second = globule(30, symmetric ? 1 : 2).models[0].chains[0];
  second.name = "B";
  gemmi::transform_pos_and_adp(second, two_fold);
  structure.models[0].chains.push_back(second);
  const Body dimer = body_of(structure);
  const Transform to_file = dimer.to_body_frame.inverse();
  CHECK(same_solution(std::array{Placement{&dimer, to_file}},
                      std::array{Placement{&dimer, two_fold.combine(to_file)}},
                      gemmi::UnitCell(60, 70, 80, 90, 90, 90), gemmi::get_spacegroup_p1(), 1) == symmetric);
}

TEST_CASE("scattered copies are gathered into contact, and stay the same solution") {
  Crystal crystal = any_crystal();
  CAPTURE(crystal.symbol);
  for (int axis = 0; axis < 3; ++axis) crystal.parameters[axis] *= 5;
  Random random(5);
  // A row whose ends do not touch, with the middle body listed last.
  std::vector<Placement> row = three_placements(crystal, random);
  const Vec3 start = crystal.cell().orth.apply({0.13, 0.29, 0.07});
  for (int n = 0; n < 3; ++n) row[n].to_crystal.vec = start + Vec3(std::array{0, 44, 24}[n], 0, 0);
  std::vector<Placement> gathered = crystal.scattered(row, {}, random);
  const Transform fixed = gathered[0].to_crystal;
  const std::size_t first_free = GENERATE(0, 1);
  gather_compactly(gathered, first_free, crystal.cell(), crystal.group());
  CHECK(same_solution(row, gathered, crystal.cell(), crystal.group(), 1e-3));
  CHECK(std::abs(gathered[0].to_crystal.vec.dist(gathered[1].to_crystal.vec) - 44) < 1e-6);
  CHECK(std::abs(gathered[0].to_crystal.vec.dist(gathered[2].to_crystal.vec) - 24) < 1e-6);
  if (first_free == 1) CHECK(gathered[0].to_crystal.approx(fixed, 0));
  if (first_free == 0) CHECK(gathered[0].to_crystal.vec.length() < start.length() + 1e-6);
}

TEST_CASE("a solution moves onto a reference that has another origin and coordinate errors") {
  const Crystal crystal = any_crystal();
  CAPTURE(crystal.symbol);
  Random random(6);
  const std::vector<Placement> truth = three_placements(crystal, random);
  const std::size_t in_reference = GENERATE(3, 1);
  gemmi::Structure reference = structure_of(std::span(truth).first(in_reference), crystal);
  for (const gemmi::CRA site : reference.models[0].all()) {
    site.atom->pos += gemmi::Position(random_direction(random) * 0.9);
  }
  std::vector<Placement> moved = crystal.scattered(truth, crystal.allowed + crystal.polar, random);
  const std::optional<double> share = move_onto_reference(moved, reference, crystal.cell(), crystal.group());
  REQUIRE(share);
  CHECK(*share >= (in_reference == 3 ? 0.99 : 0.4));
  CHECK(same_solution(truth, moved, crystal.cell(), crystal.group(), 1e-3));
  for (std::size_t n = 0; n < in_reference; ++n) CHECK(moved[n].to_crystal.approx(truth[n].to_crystal, 0.3));

  std::vector<Placement> wrong = {crystal.random_placement(large_body(), random)};
  const Transform before = wrong[0].to_crystal;
  CHECK_FALSE(move_onto_reference(wrong, reference, crystal.cell(), crystal.group()));
  CHECK(wrong[0].to_crystal.approx(before, 0));
}

TEST_CASE("an assembly moves atoms, turns their ellipsoids and keeps B positive") {
  gemmi::Structure structure = globule(5);
  std::vector<gemmi::Atom>& atoms = structure.models[0].chains[0].residues[0].atoms;
  atoms[0].aniso = {0.5F, 0.3F, 0.4F, 0, 0, 0};
  atoms[0].b_iso = static_cast<float>(atoms[0].b_eq());
  atoms[1].b_iso = 5;
  const Body body = body_of(structure);
  const Transform move{{0, -1, 0, 1, 0, 0, 0, 0, 1}, {1, 2, 3}};
  const PlacedBody placed{{&body, move.combine(body.to_body_frame.inverse())}, 0, -0.1 * gemmi::u_to_b()};
  const Assembly assembly = assemble(std::array{placed}, gemmi::UnitCell(50, 50, 70, 90, 90, 90),
                                     gemmi::get_spacegroup_by_name("P43212"));
  CHECK(assembly.structure->spacegroup_hm == "P 43 21 2");
  CHECK(assembly.structure->cell.images.size() == 7);
  const std::vector<gemmi::Atom>& written = assembly.structure->models[0].chains[0].residues[0].atoms;
  CHECK(written[0].pos.approx(move.apply(atoms[0].pos), 1e-9));
  CHECK(std::abs(written[0].aniso.u11 - 0.2) < 1e-6);
  CHECK(std::abs(written[0].aniso.u22 - 0.4) < 1e-6);
  CHECK(std::abs(written[0].b_iso - written[0].b_eq()) < 1e-4);
  CHECK(written[1].b_iso == 1);
}

TEST_CASE("a link to a symmetry mate lasts as long as the packing does") {
  gemmi::Structure structure = globule(3);
  std::vector<gemmi::Residue>& residues = structure.models[0].chains[0].residues;
  residues[2].atoms[0].pos = residues[0].atoms[0].pos + gemmi::Position(28, 0, 0);
  structure.cell.set(30, 50, 70, 90, 90, 90);
  gemmi::Connection& link = structure.connections.emplace_back();
  link.partner1 = {"A", residues[0], "CA"};
  link.partner2 = {"A", residues[2], "CA"};
  link.asu = GENERATE(gemmi::Asu::Different, gemmi::Asu::Any);
  const Body body = body_of(structure);
  const auto links_after = [&](const Transform& move, double edge) {
    const PlacedBody placed{{&body, move.combine(body.to_body_frame.inverse())}};
    return assemble(std::array{placed}, gemmi::UnitCell(edge, 50, 70, 90, 90, 90), gemmi::get_spacegroup_p1())
        .structure->connections;
  };
  CHECK(links_after({}, 30.2).at(0).asu == gemmi::Asu::Different);
  CHECK(links_after({}, 40).empty());
  CHECK(links_after({{0, -1, 0, 1, 0, 0, 0, 0, 1}, {}}, 30).empty());
}

TEST_CASE("chains keep free names, and any number of copies get distinct ones with their links") {
  gemmi::Structure first = globule(3);
  const gemmi::Residue& residue = first.models[0].chains[0].residues[0];
  gemmi::Connection& link = first.connections.emplace_back();
  link.partner1 = {"A", residue, "CA"};
  link.partner2 = {"A", residue, "SD"};
  gemmi::Structure second = globule(3);
  second.models[0].chains[0].name = "B";
  const Body a = body_of(first);
  const Body b = body_of(second);
  std::vector<PlacedBody> bodies;
  bodies.reserve(70);
  for (int copy = 0; copy < 70; ++copy) bodies.push_back({{copy == 69 ? &b : &a, {}}, copy});
  const Assembly assembly =
      assemble(bodies, gemmi::UnitCell(50, 50, 70, 90, 90, 90), gemmi::get_spacegroup_p1());
  std::vector<std::vector<std::string>> names = assembly.chains_of_copy;
  REQUIRE(names.size() == 70);
  CHECK(names[0][0] + names[1][0] + names[69][0] == "ACB");
  std::ranges::sort(names);
  CHECK(std::ranges::adjacent_find(names) == names.end());
  REQUIRE(assembly.structure->connections.size() == 69);
  CHECK(assembly.structure->connections[1].partner2.chain_name == "C");
}

}  // namespace
}  // namespace sixfold::test
