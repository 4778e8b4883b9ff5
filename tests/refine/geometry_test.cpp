#include <optional>

#include <Eigen/Cholesky>
#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "geometry_rig.hpp"
#include "sixfold/refine/restraint_tables.hpp"

namespace sixfold::test {
namespace {

using Catch::Approx;
using refine::make_restraints;
using refine::Restraints;
using refine::TermKind;

/// Two like chains, a disulfide across the two-fold axis, and a water on it.
Restraints restraints_of_every_kind() {
  gemmi::Structure model = simulated_model("C 1 2 1", {.residues = 20, .copies = 2});
  model.models[0].chains.emplace_back("X");
  add_residue(model, "CYS", {{"CB", {1.4, 1.2, 1.5}}, {"SG", {1, 0, 0.2}}});
  add_residue(model, "HOH", {{"O", {0.05, 3.4, 0.02}}}).atoms[0].occ = 0.5;
  return make_restraints(model, {.ncs = true});
}

/// Waters at random, many of them touching each other or their mates.
gemmi::Structure crowded_waters(const std::string& space_group, const gemmi::UnitCell& cell, int count) {
  gemmi::Structure model = empty_crystal(space_group, cell);
  Random random(3);
  while (std::ssize(model.models[0].chains[0].residues) < count) {
    const gemmi::Position place(30 * random.normal(), 30 * random.normal(), 30 * random.normal());
    if (model.cell.is_special_position(place, 1) == 0) add_residue(model, "HOH", {{"O", place}});
  }
  return model;
}

/// With no `kind`, the planes.
Restraints keeping_only(Restraints restraints, std::optional<TermKind> kind) {
  const auto tables = std::make_shared<refine::RestraintTables>(*restraints.tables);
  for (refine::Term& term : tables->terms) term.sigma = term.kind == kind ? term.sigma : 1e6F;
  for (refine::Plane& plane : tables->planes) plane.sigma = kind ? 1e6F : plane.sigma;
  for (refine::AtomType& type : tables->types) type.radius = type.ion_radius = 0;
  restraints.tables = tables;
  return restraints;
}

/// Of the parameters from `first` on, in steps of `stride`: those of B, or else those of position.
void check_gradient(const Restraints& restraints, const std::vector<Site>& sites, bool of_b,
                    std::size_t first = 0, std::size_t stride = 1) {
  GeometryRig rig(restraints);
  const std::vector<Site> gradient = rig.gradient(sites);
  double error_sq = 0;
  double size_sq = 0;
  for (std::size_t i = first; i < 4 * sites.size(); i += stride) {
    if ((i % 4 == 3) != of_b) continue;
    std::vector<Site> up = sites;
    std::vector<Site> down = sites;
    parameter(up, i) += of_b ? 0.05F : 0.002F;
    parameter(down, i) -= of_b ? 0.05F : 0.002F;
    const double slope =
        (rig.figures(up).value - rig.figures(down).value) / (parameter(up, i) - parameter(down, i));
    error_sq += gemmi::sq(slope - parameter(gradient, i));
    size_sq += slope * slope;
  }
  CHECK(size_sq > 0.001);
  CHECK(std::sqrt(error_sq / size_sq) < 0.003);
}

std::vector<Site> with_one_b(std::vector<Site> sites) {
  for (Site& site : sites) site.b = 20;
  return sites;
}

TEST_CASE("each kind of restraint has the gradient of its value") {
  const auto kind = GENERATE(as<std::optional<TermKind>>(), TermKind::Bond, TermKind::Angle,
                             TermKind::Torsion, TermKind::Chirality, TermKind::EqualLengths, std::nullopt);
  CAPTURE(kind);
  static const Restraints all = restraints_of_every_kind();
  REQUIRE(all.tables->link_images.size() == 1);
  const std::vector<Site> sites = with_one_b(shaken(all.sites, 0.05, 0));
  check_gradient(keeping_only(all, kind), sites, false, 0, 13);
  if (kind <= TermKind::Torsion && kind)
    check_gradient(keeping_only(all, kind), sites, false, 4 * sites.size() - 12);
}

TEST_CASE("the restraints on B have the gradient of their value") {
  const Restraints restraints = restraints_of_every_kind();
  check_gradient(restraints, shaken(restraints.sites, 0, 0.3), true, 3, 28);
}

TEST_CASE("contacts with symmetry mates are all found, and have the gradient of their value") {
  const auto [group, cell] =
      GENERATE(table<std::string, gemmi::UnitCell>({{"P 1", {7, 11, 16, 80, 105, 95}},
                                                    {"C 1 2 1", {24, 9, 21, 90, 112, 90}},
                                                    {"P 31 2 1", {17, 17, 26, 90, 90, 120}},
                                                    {"I 2 3", {31, 31, 31, 90, 90, 90}}}));
  CAPTURE(group);
  const gemmi::Structure model = crowded_waters(group, cell, 30);
  double expected = 0;
  int close_ends = 0;
  for (const gemmi::const_CRA a : model.models[0].all()) {
    for (const gemmi::const_CRA b : model.models[0].all()) {
      const gemmi::Fractional from = cell.fractionalize(a.atom->pos);
      for (int op = 0; op <= std::ssize(model.cell.images); ++op) {
        gemmi::Fractional to = cell.fractionalize(b.atom->pos);
        model.cell.apply_transform(to, op, false);
        for (const gemmi::NearestImage& image : model.cell.find_nearest_pbc_images(from, 2.74, to, 0)) {
          if (a.atom == b.atom && op == 0 && image.same_asu()) continue;
          expected += 0.25 * gemmi::sq((2.74 - image.dist()) / 0.15);
          close_ends += image.dist() < 2.2 ? 1 : 0;
        }
      }
    }
  }
  const Restraints restraints = make_restraints(model, {});
  const refine::GeometryFigures figures = GeometryRig(restraints).figures(restraints.sites);
  CHECK(figures.value == Approx(expected).epsilon(1e-3));
  CHECK(figures.clashes == (close_ends + 1) / 2);
  check_gradient(restraints, restraints.sites, false);
  check_gradient(restraints, shaken(restraints.sites, 0, 0.3), true);
}

/// Of the rig's last step.
Eigen::MatrixXd dense_matrix(GeometryRig& rig) {
  const refine::NormalEquations& equations = rig.buffers().equations;
  const Eigen::Index atoms = rig.buffers().restraints.atoms;
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(4 * atoms, 4 * atoms);
  for (int atom = 0; atom < atoms; ++atom) {
    for (int k = equations.row_start(atom); k < equations.row_start(atom) + equations.row_lengths[atom];
         ++k) {
      auto block = matrix.block<4, 4>(4L * atom, 4L * equations.columns[k]);
      for (int r = 0; r < 3; ++r) {
        for (int c = 0; c < 3; ++c) block(r, c) += parameter(equations.blocks[k].rows, 4 * r + c);
      }
      block(3, 3) += equations.blocks[k].rows[0].b;
    }
  }
  return matrix;
}

Eigen::VectorXd as_vector(const std::vector<Site>& sites) {
  Eigen::VectorXd vector(4 * sites.size());
  for (Eigen::Index i = 0; i < vector.size(); ++i) vector[i] = parameter(sites, i);
  return vector;
}

TEST_CASE("the step solves the normal equations") {
  const float jelly_sigma = GENERATE(0.0F, 0.02F);
  const bool crowded = GENERATE(false, true);
  // At twice the density of close packing, lists of contacts overflow.
  const Restraints restraints = make_restraints(crowded ? crowded_waters("P 41", {9, 9, 12, 90, 90, 90}, 24)
                                                        : simulated_model("P 1 21 1", {.residues = 12}),
                                                {});
  GeometryRig rig(restraints);
  const std::vector<Site> sites = shaken(restraints.sites, 0.03, 0.05);
  const std::vector<Site> step = rig.step(
      sites, restraints.sites, {300, 200, 100, 0.1F},
      {.jelly_sigma = jelly_sigma, .longest_shift = 10, .tolerance = 1e-6F, .most_iterations = 1000});
  const Eigen::MatrixXd matrix = dense_matrix(rig);
  const Eigen::VectorXd gradient =
      as_vector(download(rig.stream(), rig.buffers().equations.gradient, sites.size()));
  CHECK((matrix - matrix.transpose()).norm() < 1e-5 * matrix.norm());
  const Eigen::VectorXd expected = matrix.llt().solve(-gradient);
  CHECK((as_vector(step) - expected).norm() < 1e-3 * expected.norm());
  CHECK(rig.iterations() < 300);
}

TEST_CASE("the matrix is the gradient's derivative where the residuals vanish") {
  Restraints restraints = restraints_of_every_kind();
  const auto kind = GENERATE(as<std::optional<TermKind>>(), TermKind::Bond, TermKind::Angle, std::nullopt);
  restraints = keeping_only(restraints, kind);
  GeometryRig rig(restraints);
  std::vector<Site> sites = with_one_b(restraints.sites);
  for (int round = 0; round < 3; ++round) sites = rig.regularised(sites, sites, 2);
  rig.step(sites, sites, {}, {.position_damping = 1e-3F, .most_iterations = 1});
  const Eigen::MatrixXd matrix = dense_matrix(rig);
  for (const bool of_b : {false, true}) {
    const std::vector<Site> moved = shaken(sites, of_b ? 0 : 0.001, of_b ? 0.001 : 0);
    const Eigen::VectorXd change = as_vector(rig.gradient(moved)) - as_vector(rig.gradient(sites));
    CHECK((matrix * (as_vector(moved) - as_vector(sites)) - change).norm() < 0.02 * change.norm());
  }
}

TEST_CASE("a shaken model regains its geometry") {
  const bool nucleic_acid = GENERATE(false, true);
  const Restraints restraints = make_restraints(
      simulated_model("P 21 21 21", {.residues = nucleic_acid ? 10 : 30, .nucleic_acid = nucleic_acid}), {});
  GeometryRig rig(restraints);
  const std::vector<Site> start = shaken(restraints.sites, 0.3, 0.2);
  REQUIRE(rig.figures(start).bond_rms_z > 20);
  const refine::GeometryFigures figures = rig.figures(rig.regularised(start, restraints.sites, 10));
  CHECK(figures.bond_rms_z < 0.5);
  CHECK(figures.angle_rms_z < 0.8);
  CHECK(figures.clashes == 0);
}

TEST_CASE("a jelly body moves as a whole, and resists other shifts") {
  const Restraints restraints = make_restraints(simulated_model("P 1", {.residues = 30}), {});
  GeometryRig rig(restraints);
  const std::vector<Site> sites = rig.regularised(restraints.sites, restraints.sites, 8);
  std::vector<Site> goal = shaken(sites, 0.5, 0);
  for (Site& site : goal) site.x += 0.3F;
  const auto scatter = [&](float jelly_sigma) {
    const std::vector<Site> step =
        rig.step(sites, goal, {100, 100, 100, 1}, {.jelly_sigma = jelly_sigma, .tolerance = 1e-3F});
    const Eigen::ArrayXd along = as_vector(step)(Eigen::seqN(0, sites.size(), 4));
    CHECK(along.mean() == Approx(0.3).margin(0.1));
    return std::sqrt((along - along.mean()).square().mean());
  };
  CHECK(scatter(0.01F) < 0.6 * scatter(0));
}

TEST_CASE("steps are clipped, and keep atoms on their special positions") {
  gemmi::Structure model = empty_crystal("P 3 2 1", {30, 30, 30, 90, 90, 120});
  add_residue(model, "HOH", {{"O", {0.1, 0.05, 7}}});         // On the three-fold axis.
  add_residue(model, "ZN", {{"ZN", {0, 0.1, 15.05}, "Zn"}});  // Where the axes meet.
  add_residue(model, "HOH", {{"O", {5, 4, 7}}});
  const Restraints restraints = make_restraints(model, {});
  CHECK(std::hypot(restraints.sites[0].x, restraints.sites[0].y) < 1e-5);
  CHECK(restraints.sites[1].z == Approx(15));
  std::vector<Site> goal = restraints.sites;
  for (Site& site : goal) site = {site.x + 3, site.y + 2, site.z + 0.5F, 400};
  goal[2].b = -50;
  GeometryRig rig(restraints);
  CHECK(rig.figures(restraints.sites).value == 0);
  const std::vector<Site> step = rig.step(restraints.sites, goal, {1000, 1000, 1000, 1}, {.lowest_b = 12});
  CHECK(std::hypot(step[0].x, step[0].y) < 1e-5);
  CHECK(step[0].z == Approx(0.5).epsilon(0.01));
  CHECK(step[0].b == 30);
  CHECK(std::hypot(step[1].x, step[1].y, step[1].z) < 1e-5);
  CHECK(std::hypot(step[2].x, step[2].y, step[2].z) == Approx(1));
  CHECK(restraints.sites[2].b + step[2].b == 12);
}

void check_equal_geometry_bits(const Devices& devices) {
  const Restraints restraints = GENERATE(
      restraints_of_every_kind(), make_restraints(crowded_waters("P 61", {32, 32, 45, 90, 90, 120}, 700), {}),
      make_restraints(crowded_waters("P 1", {150, 150, 150, 90, 90, 90}, 6000), {}));
  const std::vector<Site> sites = shaken(restraints.sites, 0.1, 0.2);
  std::vector<Site> first_step;
  refine::GeometryFigures first;
  for (const std::shared_ptr<Device>& device : devices) {
    GeometryRig rig(restraints, device);
    const refine::GeometryFigures figures = rig.figures(sites);
    const std::vector<Site> step =
        rig.step(sites, restraints.sites, {50, 50, 50, 0.02F}, {.jelly_sigma = 0.02F, .most_iterations = 40});
    if (first_step.empty()) std::tie(first, first_step) = std::tie(figures, step);
    CHECK(rig.iterations() > 5);
    CHECK(figures.value == first.value);
    CHECK(figures.angle_rms_z == first.angle_rms_z);
    CHECK(as_vector(step) == as_vector(first_step));
  }
}

TEST_CASE("the geometry has the same bits on any threads and instructions") {
  check_equal_geometry_bits(cpus());
}
TEST_CASE("the geometry has the CPU's bits on a GPU", "[gpu]") { check_equal_geometry_bits(gpus()); }

}  // namespace
}  // namespace sixfold::test
