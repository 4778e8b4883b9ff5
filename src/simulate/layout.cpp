#include "layout.hpp"

#include <gemmi/twin.hpp>

#include "merging.hpp"
#include "monomers.hpp"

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

/// With the lattice of any higher group that the data are to be merged in.
gemmi::UnitCell cell_for(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, double volume,
                         Random& random) {
  if (recipe.cell) return {*recipe.cell};
  const gemmi::SpaceGroup* higher = group_merged_in(recipe);
  if (!is_higher(higher, group)) return draw_cell(group, volume, random);
  const auto centrings = [](const gemmi::SpaceGroup& g) {
    return static_cast<double>(g.operations().cen_ops.size());
  };
  const gemmi::UnitCell cell = draw_cell(*higher, volume * centrings(*higher) / centrings(group), random);
  return subgroup_like(group, *higher, cell).indexing.cell;
}

/// Moves soft balls, one molecule at a time, to lessen their overlap.
class Spreader {
 public:
  Spreader(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, const gemmi::UnitCell& cell,
           Random& random)
      : recipe_(recipe), cell_(cell), operators_(fractional_operators(group)), random_(random) {
    for (const SimulatedComponent& component : recipe.components)
      for (int copy = 0; copy < component.copies; ++copy) {
        const int place = copy % copies_in_a_set(recipe);
        gemmi::Mat33 rotation =
            place > 0 ? molecules_[molecules_.size() - place].pose.mat : random_rotation(random);
        if (place > 0 && recipe.tncs_angle_deg > 0)
          rotation = rotation.multiply(rotation_about(random_direction(random), recipe.tncs_angle_deg));
        molecules_.push_back({domains_of(component), {rotation, random_position()}, place});
        follow(molecules_.size() - 1);
      }
  }

  /// Returns the overlap that is left.
  double spread() {
    constexpr int rounds = 120;
    for (int round = 0; round < rounds; ++round)
      for (std::size_t i = 0; i < molecules_.size(); ++i) {
        if (is_follower(molecules_[i])) continue;
        const double before = overlap_with_followers(i);
        const gemmi::Transform home = molecules_[i].pose;
        gemmi::Transform next{
            home.mat, round < rounds / 2 ? random_position() : home.vec + random_direction(random_) * 2};
        if (recipe_.ring > 1 && round < rounds / 2) next.mat = random_rotation(random_);
        move(i, next);
        if (overlap_with_followers(i) > before) move(i, home);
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
    int place;  ///< In its set.
  };

  /// Whether those before it in its set decide where it lies. The second of a run is free, and sets the step.
  bool is_follower(const Molecule& molecule) const {
    return molecule.place > (recipe_.tncs && recipe_.tncs_shifts.empty() ? 1 : 0);
  }

  void follow(std::size_t index) {
    Molecule& molecule = molecules_[index];
    if (!is_follower(molecule)) return;
    const gemmi::Transform& first = molecules_[index - molecule.place].pose;
    if (recipe_.ring > 1) {
      // The axis is the first's z, and lies as far out along its y as lets neighbours just touch.
      const gemmi::Vec3 axis(0, 1.15 * molecule.balls[0].radius / std::sin(gemmi::pi() / recipe_.ring), 0);
      const gemmi::Mat33 turn = rotation_about({0, 0, 1}, 360.0 * molecule.place / recipe_.ring);
      molecule.pose = first.combine({turn, axis - turn.multiply(axis)});
    } else if (recipe_.tncs_shifts.empty()) {
      const gemmi::Vec3 step = molecules_[index - molecule.place + 1].pose.vec - first.vec;
      molecule.pose.vec = first.vec + step * molecule.place;
    } else {
      const auto& [x, y, z] = recipe_.tncs_shifts[molecule.place - 1];
      molecule.pose.vec = first.vec + cell_.orth.mat.multiply({x, y, z});
    }
  }

  /// One past the last of its set.
  std::size_t end_of_set(std::size_t index) const {
    do ++index;
    while (index < molecules_.size() && molecules_[index].place > 0);
    return index;
  }

  void move(std::size_t index, const gemmi::Transform& pose) {
    molecules_[index].pose = pose;
    for (std::size_t i = index + 1; i < end_of_set(index); ++i) follow(i);
  }

  double overlap_with_followers(std::size_t index) const {
    double sum = overlap_of(molecules_[index]);
    for (std::size_t i = index + 1; i < end_of_set(index); ++i)
      sum += is_follower(molecules_[i]) ? overlap_of(molecules_[i]) : 0;
    return sum;
  }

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

  const SimulationRecipe& recipe_;
  gemmi::UnitCell cell_;
  std::vector<gemmi::Transform> operators_;
  Random& random_;
  std::vector<Molecule> molecules_;
};

}  // namespace

int copies_in_a_set(const SimulationRecipe& recipe) {
  if (!recipe.tncs) return recipe.ring;
  return recipe.tncs_shifts.empty() ? recipe.tncs_order : static_cast<int>(recipe.tncs_shifts.size()) + 1;
}

Layout lay_out(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, double cell_volume,
               Random& random) {
  Layout best;
  double least_overlap = INFINITY;
  for (int trial = 0; trial < 8; ++trial) {
    const gemmi::UnitCell cell = cell_for(recipe, group, cell_volume, random);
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
