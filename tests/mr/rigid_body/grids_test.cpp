// The kernels' elementary functions, and the grids that the searches run over.
#include <numeric>
#include <set>

#include <catch2/catch_test_macros.hpp>

#include "direct_sums.hpp"
#include "sixfold/mr/rigid_body/map_grid.hpp"
#include "sixfold/mr/rigid_body/orientations.hpp"

namespace sixfold::test {
namespace {

/// The largest `error(x)`, for x from `low` to `high`.
template <typename Error>
double worst(double low, double high, Error error) {
  Random random(3);
  double most = 0;
  for (int i = 0; i < 3000; ++i) {
    const double found = std::abs(error(static_cast<float>(random.uniform(low, high))));
    most = std::max(most, std::isnan(found) ? HUGE_VAL : found);
  }
  return most;
}

TEST_CASE("the kernels' elementary functions agree with libm") {
  CHECK(worst(0.5, 2, [](float x) { return kernels::logarithm(x) - std::log(1.0 * x); }) < 2e-7);
  CHECK(worst(2, 80, [](float x) { return kernels::logarithm(std::exp(-x)) / -x - 1; }) < 3e-7);
  CHECK(worst(-40, 40, [](float x) { return kernels::power_of_two(x) / std::exp2(1.0 * x) - 1; }) < 2e-7);
  CHECK(worst(-300, 300, [](float x) {
          const kernels::Complex<float> found = kernels::phase_factor(x);
          return Amplitude(found.re, found.im) - phase_of(x);
        }) < 2e-6);
}

TEST_CASE("a reflection's LLG and its slopes agree with libm's Bessel function") {
  for (const bool centric : {false, true}) {
    for (const float variance : {0.1F, 0.5F, 1.0F}) {
      for (const float e : {0.0F, 0.25F, 1.0F, 3.5F}) {
        CAPTURE(centric, variance, e);
        const auto found = [&](float model) {
          return kernels::rice_llg(e * e, model * model, variance, centric ? 0.5F : 1.0F);
        };
        const auto direct = [&](double model, double more_variance) {
          return direct_rice(e, model, variance + more_variance, centric);
        };
        const double size = (1 + e * e) / variance;
        CHECK(worst(0, 3, [&](float m) { return found(m).value - direct(m, 0); }) < 3e-6 * size);
        CHECK(worst(0.01, 3, [&](float m) {
                return found(m).by_model * m - (direct(m + 1e-6, 0) - direct(m - 1e-6, 0)) / 2e-6;
              }) < 1e-4 * size);
        CHECK(worst(0, 3, [&](float m) {
                return found(m).by_variance - (direct(m, 1e-6) - direct(m, -1e-6)) / 2e-6;
              }) < 1e-4 * size / variance);
      }
    }
  }
}

std::vector<const gemmi::SpaceGroup*> chiral_groups() {
  std::vector<const gemmi::SpaceGroup*> groups;
  for (int number = 1; number <= 230; ++number) {
    const gemmi::SpaceGroup& group = gemmi::get_spacegroup_reference_setting(number);
    if (group.is_sohncke()) groups.push_back(&group);
  }
  return groups;
}

/// How far each of a sample of orientations lies from the grid and its images, in radians, furthest first.
std::vector<double> gaps(const std::vector<gemmi::Mat33>& rotations, const std::vector<Quaternion>& grid) {
  std::vector<double> angles;
  for (const Quaternion& sample : random_quaternions(1500, 9)) {
    float overlap = 0;
    for (const gemmi::Mat33& rotation : rotations) {
      const Quaternion a = quaternion_of(rotation.multiply(turn_of(sample)));
      for (const Quaternion& b : grid)
        overlap = std::max(overlap, std::abs(a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z));
    }
    angles.push_back(2 * std::acos(overlap));
  }
  std::ranges::sort(angles, std::greater());
  return angles;
}

TEST_CASE("the orientation grid leaves no gap of a step in any point group") {
  constexpr double kStep = 0.27;
  ThreadPool threads(2);
  std::set<gemmi::PointGroup> seen;
  for (const gemmi::SpaceGroup* group : chiral_groups()) {
    if (!seen.insert(group->point_group()).second) continue;
    INFO(group->xhm());
    const gemmi::UnitCell cell = cell_for(*group, 50);
    std::vector<gemmi::Mat33> rotations;
    for (const gemmi::Op& op : group->operations().sym_ops) {
      rotations.push_back(cell.orth.mat.multiply(gemmi::rot_as_mat33(op)).multiply(cell.frac.mat));
    }
    const PointGroup point_group(rotations);
    // The seams between the grid's patches are a little wider than the lattice within them.
    const std::vector<double> angles = gaps(rotations, point_group.grid(kStep, threads));
    CHECK(angles[angles.size() / 200] <= kStep * std::sqrt(3) / 2);
    CHECK(angles.front() < kStep);
    const double points = static_cast<double>(point_group.grid(0.06, threads).size());
    CHECK(std::abs(points / point_group.grid_size(0.06) - 1) < 0.3);
  }
  CHECK(seen.size() == 11);
}

/// The indices of a translation function's terms along the map's edges, for a sample of reflections.
std::vector<gemmi::Vec3> map_indices(const gemmi::GroupOps& ops, const MapGrid& grid, bool with_fixed) {
  std::vector<gemmi::Vec3> indices;
  Random random(4);
  while (indices.size() < 60) {
    gemmi::Miller hkl;
    for (int& h : hkl) h = static_cast<int>(random.below(15)) - 7;
    if (ops.is_systematically_absent(hkl)) continue;
    const auto image = [&] {
      return gemmi::Vec3(ops.sym_ops[random.below(ops.sym_ops.size())].apply_to_hkl(hkl));
    };
    gemmi::Vec3 term = image();
    if (!with_fixed) term -= image();
    gemmi::Vec3& index = indices.emplace_back();
    for (int i = 0; i < 9; ++i) index.at(i % 3) += term.at(i / 3) * grid.basis[i];
  }
  return indices;
}

/// How many times the function repeats within the map; zero if the map is flat where the function is not.
long repeats(const std::vector<gemmi::Vec3>& indices, bool is_plane) {
  long divisor = 0;
  for (std::size_t i = 2; i < indices.size(); ++i) {
    for (std::size_t j = 1; j < i; ++j) {
      const gemmi::Vec3 third = is_plane ? gemmi::Vec3(1, 0, 0) : indices[j - 1];
      divisor = std::gcd(divisor, std::lround(indices[i].cross(indices[j]).dot(third)));
    }
  }
  return divisor;
}

TEST_CASE("a map is exactly one period of the translation function in all 65 groups") {
  constexpr double kSpacing = 1.1;
  REQUIRE(chiral_groups().size() == 65);
  for (const gemmi::SpaceGroup* group : chiral_groups()) {
    for (const bool with_fixed : {false, true}) {
      CAPTURE(group->xhm(), with_fixed);
      const gemmi::UnitCell cell = cell_for(*group, 50);
      const MapGrid grid = MapGrids(cell, *group).grid(with_fixed, kSpacing);
      CHECK((grid.points() == 1) == (group->number == 1 && !with_fixed));
      if (grid.points() == 1) continue;
      const std::vector<gemmi::Vec3> indices = map_indices(group->operations(), grid, with_fixed);
      CHECK(std::ranges::all_of(indices, [](const gemmi::Vec3& j) {
        return j.approx({std::round(j.x), std::round(j.y), std::round(j.z)}, 1e-4);
      }));
      const bool polar =
          std::string("2346").find(group->point_group_hm()) != std::string::npos && group->number < 195;
      CHECK((grid.size[0] == 1) == (polar && !with_fixed));
      CHECK(repeats(indices, grid.size[0] == 1) == 1);
      for (int axis = 0; axis < 3; ++axis) {
        const gemmi::Vec3 edge(grid.basis[axis], grid.basis[3 + axis], grid.basis[6 + axis]);
        CHECK(cell.orth.mat.multiply(edge).length() <= kSpacing * grid.size[axis]);
      }
    }
  }
}

}  // namespace
}  // namespace sixfold::test
