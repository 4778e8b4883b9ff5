// A small crystal of point atoms in the kernels' form, made without any of the product's arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <string>
#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/mr/rigid_body/layout.hpp"

namespace sixfold::test {

constexpr double kTurn = 2 * std::numbers::pi;

inline std::complex<double> phase_of(double turns) { return std::polar(1.0, kTurn * turns); }

template <typename T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(static_cast<const void*>(a.data()), b.data(), a.size() * sizeof(T)) == 0);
}

/// Rodrigues' formula.
inline gemmi::Mat33 turn_about(const gemmi::Vec3& axis, double angle_rad) {
  const auto turned = [&](const gemmi::Vec3& v) {
    return v * std::cos(angle_rad) + axis.cross(v) * std::sin(angle_rad) +
           axis * (axis.dot(v) * (1 - std::cos(angle_rad)));
  };
  return gemmi::Mat33::from_columns(turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1}));
}

inline gemmi::Mat33 turn_of(const Quaternion& q) {
  const gemmi::Vec3 axis(q.x, q.y, q.z);
  return axis.length() == 0 ? gemmi::Mat33()
                            : turn_about(axis.normalized(), 2 * std::atan2(axis.length(), q.w));
}

inline Quaternion unit_quaternion(double w, double x, double y, double z) {
  const double length = std::sqrt(w * w + x * x + y * y + z * z);
  return {static_cast<float>(w / length), static_cast<float>(x / length), static_cast<float>(y / length),
          static_cast<float>(z / length)};
}

inline std::vector<Quaternion> random_quaternions(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Quaternion> all(count);
  for (Quaternion& q : all) {
    const double v[4] = {random.normal(), random.normal(), random.normal(), random.normal()};
    q = unit_quaternion(v[0], v[1], v[2], v[3]);
  }
  return all;
}

/// A cell of the group's lattice, with edges of about `scale` Å.
inline gemmi::UnitCell cell_for(const gemmi::SpaceGroup& group, double scale) {
  const double a = 0.87 * scale;
  const double c = 1.13 * scale;
  switch (group.crystal_system()) {
    case gemmi::CrystalSystem::Triclinic:
      return {a, scale, c, 81, 103, 95};
    case gemmi::CrystalSystem::Monoclinic:
      return {a, scale, c, 90, 107, 90};
    case gemmi::CrystalSystem::Orthorhombic:
      return {a, scale, c, 90, 90, 90};
    case gemmi::CrystalSystem::Tetragonal:
      return {a, a, c, 90, 90, 90};
    case gemmi::CrystalSystem::Cubic:
      return {scale, scale, scale, 90, 90, 90};
    default:
      return {a, a, c, 90, 90, 120};
  }
}

struct ToyBody {
  static constexpr double kDMin = 4;

  ToyBody(int atom_count, const std::array<double, 3>& box) {
    Random random(atom_count);
    for (int i = 0; i < atom_count; ++i) {
      atoms.push_back({random.uniform(-6, 6), random.uniform(-4, 4), random.uniform(-5, 5)});
    }
    auto transform = std::make_shared<MolecularTransform>();
    TransformGrid& grid = transform->grid = {box, {}, kDMin};
    for (int axis = 0; axis < 3; ++axis) grid.reach[axis] = static_cast<int>(box[axis] / kDMin) + 1;
    transform->values.resize(grid.samples());
    for (int k = 0; k <= grid.reach[2]; ++k) {
      for (int j = -grid.reach[1]; j <= grid.reach[1]; ++j) {
        for (int i = -grid.reach[0]; i <= grid.reach[0]; ++i) {
          transform->values[grid.index(i, j, k)] = atom_sum({i / box[0], j / box[1], k / box[2]});
        }
      }
    }
    table = {transform, {3.4, 2.3, 2.9}};
  }

  std::complex<double> atom_sum(const gemmi::Vec3& q) const {
    std::complex<double> sum = 0;
    for (const gemmi::Vec3& atom : atoms) sum += phase_of(q.dot(atom));
    return sum / std::sqrt(atoms.size());
  }

  std::vector<gemmi::Vec3> atoms;
  BodyTable table;
};

inline const std::vector<ToyBody>& toy_bodies() {
  static const std::vector<ToyBody> bodies{{13, {75, 54, 66}}, {9, {69, 58, 62}}};
  return bodies;
}

/// The data are those of the three poses of `truth`, in the first of the groups.
struct ToyCrystal {
  ToyCrystal(const std::vector<std::string>& group_names, double scale)
      : group(gemmi::get_spacegroup_by_name(group_names.front())), cell(cell_for(group, scale)) {
    const std::vector<Quaternion> turns = random_quaternions(3, group.number);
    truth = {{turns[0], {0.13F, 0.31F, 0.22F}, 0.45F, 0, 0.5F, 0, 0},
             {turns[1], {0.71F, -0.08F, 0.43F}, 0.6F, 0, 0.25F, 1, 0},
             {turns[2], {0.37F, 0.58F, 1.09F}, 0.8F, 0, 0.15F, 0, 0}};
    for (const ToyBody& body : toy_bodies()) target.bodies.push_back(body.table);
    for (const std::string& name : group_names) add_group(gemmi::get_spacegroup_by_name(name));
    write_reflections();
  }

  const gemmi::SpaceGroup& group;
  gemmi::UnitCell cell;
  std::vector<std::vector<gemmi::Op>> operators;  ///< By group, in one order of rotations.
  std::vector<Pose> truth;
  LikelihoodTarget target;

 private:
  void add_group(const gemmi::SpaceGroup& other) {
    const gemmi::GroupOps others = other.operations();
    kernels::Symmetry& symmetry = target.symmetry;
    std::vector<gemmi::Op> ops = group.operations().sym_ops;
    for (std::size_t k = 0; k < ops.size(); ++k) {
      ops[k] = *std::ranges::find(others.sym_ops, ops[k].rot, &gemmi::Op::rot);
      for (int i = 0; i < 9; ++i) {
        symmetry.fractionalise[i] = static_cast<float>(cell.frac.mat[i / 3][i % 3]);
        symmetry.rotation[k][i] = static_cast<float>(ops[k].rot[i / 3][i % 3]) / gemmi::Op::DEN;
        symmetry.translation[operators.size()][k][i % 3] =
            static_cast<float>(ops[k].tran[i % 3]) / gemmi::Op::DEN;
      }
    }
    symmetry.operators = static_cast<int>(ops.size());
    operators.push_back(ops);
    target.groups = static_cast<int>(operators.size());
  }

  std::complex<double> sum_over_atoms(const gemmi::Miller& hkl) const {
    std::complex<double> sum = 0;
    for (const Pose& pose : truth) {
      const std::vector<gemmi::Vec3>& atoms = toy_bodies()[pose.body].atoms;
      const gemmi::Mat33 to_fractional = cell.frac.mat.multiply(turn_of(pose.rotation));
      for (const gemmi::Vec3& atom : atoms) {
        const gemmi::Vec3 x =
            to_fractional.multiply(atom) + gemmi::Vec3(pose.centre[0], pose.centre[1], pose.centre[2]);
        for (const gemmi::Op& op : operators.front()) {
          const auto moved = op.apply_to_xyz({x.x, x.y, x.z});
          sum += std::sqrt(pose.scattering_fraction / static_cast<double>(atoms.size())) *
                 phase_of(hkl[0] * moved[0] + hkl[1] * moved[1] + hkl[2] * moved[2]);
        }
      }
    }
    return sum;
  }

  void write_reflections() {
    using Row = std::array<double, ReflectionTable::kColumns>;
    const gemmi::GroupOps ops = group.operations();
    const gemmi::ReciprocalAsu asu(&group);
    const gemmi::Miller most = cell.get_hkl_limits(ToyBody::kDMin);
    Random random(1);
    std::vector<Row> rows;
    for (int h = -most[0]; h <= most[0]; ++h) {
      for (int k = -most[1]; k <= most[1]; ++k) {
        for (int l = -most[2]; l <= most[2]; ++l) {
          const gemmi::Miller hkl{h, k, l};
          const double s2 = cell.calculate_1_d2(hkl);
          if (s2 < 0.006 || s2 > 1 / gemmi::sq(ToyBody::kDMin) || !asu.is_in(hkl) ||
              ops.is_systematically_absent(hkl))
            continue;
          const double norm =
              1 / std::sqrt(target.symmetry.operators * ops.epsilon_factor_without_centering(hkl));
          rows.push_back({1.0 * h, 1.0 * k, 1.0 * l, s2, norm * std::abs(sum_over_atoms(hkl)),
                          random.uniform(0.75, 0.88), norm, random.uniform(0.8, 1.2),
                          ops.is_reflection_centric(hkl) ? 0.5 : 1});
        }
      }
    }
    auto table = std::make_shared<ReflectionTable>();
    const int count = static_cast<int>(rows.size());
    table->rows = (count / kernels::kReflectionBlock + 1) * kernels::kReflectionBlock;
    rows.resize(table->rows, {0, 0, 0, 0, 0, 0, 1, 1, 0});
    for (int column = 0; column < ReflectionTable::kColumns; ++column) {
      for (const Row& row : rows) table->values.push_back(static_cast<float>(row[column]));
    }
    table->limits = {{ToyBody::kDMin, table->rows, count}};
    target.limit = table->limits.back();
    target.reflections = table;
  }
};

}  // namespace sixfold::test
