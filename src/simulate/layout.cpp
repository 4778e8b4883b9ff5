#include "layout.hpp"

#include <gemmi/twin.hpp>

namespace sixfold::simulation {
namespace {

gemmi::UnitCell draw_cell_shape(const gemmi::SpaceGroup& group, Random& random) {
  const double b = std::exp(random.uniform(-0.5, 0.5));
  const double c = std::exp(random.uniform(-0.9, 0.9));
  std::array<double, 3> angles{90, 90, 90};
  switch (group.crystal_system()) {
    case gemmi::CrystalSystem::Triclinic:
      for (double& angle : angles) angle = random.uniform(95, 108);
      break;
    case gemmi::CrystalSystem::Monoclinic:
      angles[group.monoclinic_unique_axis() - 'a'] = random.uniform(97, 113);
      break;
    case gemmi::CrystalSystem::Orthorhombic:
      break;
    case gemmi::CrystalSystem::Tetragonal:
      return {1, 1, c, 90, 90, 90};
    case gemmi::CrystalSystem::Cubic:
      return {1, 1, 1, 90, 90, 90};
    default:
      if (group.ext != 'R') return {1, 1, c, 90, 90, 120};
      const double alpha = random.uniform(65, 105);
      return {1, 1, 1, alpha, alpha, alpha};
  }
  return {1, b, c, angles[0], angles[1], angles[2]};
}

/// Rounded as in a PDB file, so that every file of the crystal has the same cell.
gemmi::UnitCell draw_cell(const gemmi::SpaceGroup& group, double volume, Random& random) {
  const auto rounded = [](double x) { return std::round(x * 100) / 100; };
  while (true) {
    const gemmi::UnitCell shape = draw_cell_shape(group, random);
    const double scale = std::cbrt(volume / shape.volume);
    gemmi::UnitCell cell(rounded(shape.a * scale), rounded(shape.b * scale), rounded(shape.c * scale),
                         rounded(shape.alpha), rounded(shape.beta), rounded(shape.gamma));
    const auto lattice_order = [&](double obliquity_deg) {
      return gemmi::find_lattice_symmetry(cell, group.centring_type(), obliquity_deg).sym_ops.size();
    };
    if (lattice_order(4) == lattice_order(1e-3)) return cell;
  }
}

/// Moves soft balls, one molecule at a time, to lessen their overlap.
class Spreader {
 public:
  Spreader(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, const gemmi::UnitCell& cell,
           Random& random)
      : cell_(cell), operators_(fractional_operators(group)), random_(random) {
    for (const SimulatedComponent& component : recipe.components)
      for (int copy = 0; copy < component.copies; ++copy) {
        const bool follows = recipe.tncs && copy % 2 == 1;
        const gemmi::Mat33 rotation = follows ? molecules_.back().pose.mat : random_rotation(random);
        molecules_.push_back({domains_of(component), {rotation, random_position()}});
      }
  }

  /// Returns the overlap that is left.
  double spread() {
    constexpr int rounds = 120;
    for (int round = 0; round < rounds; ++round)
      for (Molecule& molecule : molecules_) {
        const double before = overlap_of(molecule);
        const gemmi::Vec3 home = molecule.pose.vec;
        molecule.pose.vec = round < rounds / 2 ? random_position() : home + random_direction(random_) * 2;
        if (overlap_of(molecule) > before) molecule.pose.vec = home;
      }
    double total = 0;
    for (const Molecule& molecule : molecules_) total += overlap_of(molecule);
    return total;
  }

  const gemmi::Transform& pose(int molecule) const { return molecules_[molecule].pose; }

 private:
  struct Molecule {
    std::vector<Ball> balls;
    gemmi::Transform pose;
  };

  gemmi::Vec3 random_position() {
    return cell_.orth.apply(gemmi::Vec3{random_.uniform(), random_.uniform(), random_.uniform()});
  }

  /// Over the eight lattice images that surround the first ball.
  double repulsion(const gemmi::Vec3& apart_frac, double reach) const {
    const gemmi::Fractional wrapped = gemmi::Fractional(apart_frac).wrap_to_unit();
    double sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const gemmi::Vec3 image = wrapped - gemmi::Fractional(corner % 2, corner / 2 % 2, corner >= 4);
      sum += soft_core(cell_.orth.mat.multiply(image).length_sq(), reach);
    }
    return sum;
  }

  static double soft_core(double distance_sq, double reach) {
    return gemmi::sq(gemmi::sq(reach * reach / (distance_sq + 1)));
  }

  double overlap_of(const Molecule& molecule) const {
    double sum = 0;
    for (const Ball& ball : molecule.balls) {
      const gemmi::Vec3 centre = cell_.frac.apply(molecule.pose.apply(ball.centre));
      for (const double edge : {cell_.a, cell_.b, cell_.c})
        sum += 2 * soft_core(edge * edge, 2 * ball.radius);
      for (const Molecule& other : molecules_)
        for (const Ball& other_ball : other.balls) {
          const gemmi::Vec3 other_centre = cell_.frac.apply(other.pose.apply(other_ball.centre));
          for (std::size_t k = &other_ball == &ball ? 1 : 0; k < operators_.size(); ++k)
            sum += repulsion(operators_[k].apply(other_centre) - centre, ball.radius + other_ball.radius);
        }
    }
    return sum;
  }

  gemmi::UnitCell cell_;
  std::vector<gemmi::Transform> operators_;
  Random& random_;
  std::vector<Molecule> molecules_;
};

}  // namespace

Layout lay_out(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, double cell_volume,
               Random& random) {
  Layout best;
  double least_overlap = INFINITY;
  for (int trial = 0; trial < 8; ++trial) {
    const gemmi::UnitCell cell =
        recipe.cell ? gemmi::UnitCell(*recipe.cell) : draw_cell(group, cell_volume, random);
    Spreader spreader(recipe, group, cell, random);
    const double overlap = spreader.spread();
    if (overlap >= least_overlap) continue;
    least_overlap = overlap;
    best = {cell};
    int molecule = 0;
    for (const SimulatedComponent& component : recipe.components) {
      std::vector<Site>& sites = best.sites.emplace_back();
      for (int copy = 0; copy < component.copies; ++copy, ++molecule)
        sites.push_back({spreader.pose(molecule), molecule});
    }
  }
  return best;
}

}  // namespace sixfold::simulation
