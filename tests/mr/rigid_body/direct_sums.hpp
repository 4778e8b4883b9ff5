// What the kernels compute, written again in double precision and with libm.
#pragma once

#include "support/toy_crystal.hpp"

namespace sixfold::test {

using Amplitude = std::complex<double>;

struct ExactPose {
  explicit ExactPose(const Pose& pose)
      : rotation(turn_of(pose.rotation)),
        centre(pose.centre[0], pose.centre[1], pose.centre[2]),
        rms(pose.rms),
        b(pose.b),
        scattering_fraction(pose.scattering_fraction),
        body(pose.body),
        paired(pose.tncs_order > 1) {}

  gemmi::Mat33 rotation;
  gemmi::Vec3 centre;
  double rms;
  double b;
  double scattering_fraction;
  int body;
  bool paired;
};
using ExactPoses = std::vector<ExactPose>;

inline ExactPoses exact(const std::vector<Pose>& poses) { return {poses.begin(), poses.end()}; }

inline double direct_rice(double e, double model, double variance, bool centric) {
  const double x = e * model / variance;
  const double common = e * e - std::log(variance) - (e * e + model * model) / variance;
  return centric ? common / 2 + std::log(std::cosh(x)) : common + std::log(std::cyl_bessel_i(0.0, 2 * x));
}

/// Of `value_of(sample)`, over the eight samples around `q`.
template <typename Value>
Amplitude trilinear(const MolecularTransform& transform, const gemmi::Vec3& q, Value value_of) {
  Amplitude sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    int at[3];
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double u = q.at(axis) * transform.grid.box[axis];
      at[axis] = static_cast<int>(std::floor(u)) + (corner >> axis) % 2;
      weight *= 1 - std::abs(u - at[axis]);
    }
    sum += weight * value_of(at[2] >= 0
                                 ? transform.values[transform.grid.index(at[0], at[1], at[2])]
                                 : std::conj(transform.values[transform.grid.index(-at[0], -at[1], -at[2])]));
  }
  return sum;
}

/// Adds amplitude·exp(2πi index·t) at each point t of the grid.
inline void add_wave(Amplitude amplitude, const gemmi::Vec3& index, const MapGrid& grid, Amplitude* point) {
  std::vector<Amplitude> along[3];
  for (int axis = 0; axis < 3; ++axis) {
    const double turns = index.dot({grid.basis[axis], grid.basis[3 + axis], grid.basis[6 + axis]});
    for (int i = 0; i < grid.size[axis]; ++i) along[axis].push_back(phase_of(turns * i / grid.size[axis]));
  }
  for (const Amplitude& x : along[0]) {
    for (const Amplitude& y : along[1]) {
      const Amplitude line = amplitude * x * y;
      for (const Amplitude& z : along[2]) *point++ += line * z;
    }
  }
}

class DirectSums {
 public:
  DirectSums(const ToyCrystal& crystal, const LikelihoodTarget& target, int group = 0)
      : crystal_(crystal), operators_(crystal.operators[group]) {
    using T = ReflectionTable;
    for (int i = 0; i < target.limit.reflections; ++i) {
      const auto at = [&](T::Column column) -> double { return target.reflections->column(column)[i]; };
      Row row{{at(T::kH), at(T::kK), at(T::kL)},
              at(T::kS2),
              at(T::kE),
              at(T::kD),
              at(T::kNorm),
              at(T::kPair),
              at(T::kInvW) < 1};
      const Model fixed = model_of(row, exact(target.fixed));
      for (const Amplitude& term : fixed.by_operator) row.fixed += term;
      row.explained = fixed.explained;
      rows_.push_back(row);
    }
  }

  double llg(const ExactPoses& poses) const {
    double sum = 0;
    for (const Row& row : rows_) {
      const Model model = model_of(row, poses);
      Amplitude total = row.fixed;
      for (const Amplitude& term : model.by_operator) total += term;
      sum += direct_rice(row.e, std::abs(total), 1 - row.explained - model.explained, row.centric);
    }
    return sum;
  }

  double rotation_score(const ExactPose& pose) const {
    const BodyTable& body = toy_bodies()[pose.body].table;
    double raised_by = 1;
    for (int axis = 0; axis < 3; ++axis) {
      raised_by += gemmi::sq(kTurn * body.spread[axis] / body.transform->grid.box[axis]) / 6;
    }
    double sum = 0;
    for (const Row& row : rows_) {
      double power = 0;
      for (const gemmi::Op& op : operators_) {
        power += trilinear(*body.transform, in_body(row, op, pose), [](Amplitude t) {
                   return std::norm(t);
                 }).real();
      }
      const double mean_power = power / raised_by / static_cast<double>(operators_.size());
      const double variance = 1 - row.explained + explained_by(row, pose) * (mean_power - 1);
      sum += direct_rice(row.e, std::abs(row.fixed), variance, row.centric);
    }
    return sum;
  }

  /// Σ b·|Ec|² of `item` moved to each point of the grid.
  std::vector<double> translation_function(const ExactPoses& item, const MapGrid& grid) const {
    std::vector<double> heights(grid.points());
    for (const Row& row : rows_) {
      const Model model = model_of(row, item);
      const double epsilon = 1 / (row.norm * row.norm * static_cast<double>(operators_.size()));
      double expected = 1 - row.explained - model.explained + std::norm(row.fixed);
      for (const Amplitude& term : model.by_operator) expected += epsilon * std::norm(term);
      const double b = std::min((row.e * row.e / expected - 1) / (expected * (row.centric ? 2 : 1)), 16.0);
      std::vector<Amplitude> totals(grid.points(), row.fixed);
      for (std::size_t k = 0; k < operators_.size(); ++k)
        add_wave(model.by_operator[k], index_of(row, operators_[k]), grid, totals.data());
      for (int i = 0; i < grid.points(); ++i) heights[i] += b * std::norm(totals[i]);
    }
    return heights;
  }

 private:
  struct Row {
    gemmi::Vec3 hkl;
    double s2, e, d, norm, pair;
    bool centric;
    Amplitude fixed = 0;
    double explained = 0;
  };
  struct Model {
    std::vector<Amplitude> by_operator;
    double explained = 0;
  };

  static gemmi::Vec3 index_of(const Row& row, const gemmi::Op& op) {
    return gemmi::rot_as_mat33(op).left_multiply(row.hkl);
  }
  gemmi::Vec3 in_body(const Row& row, const gemmi::Op& op, const ExactPose& pose) const {
    return pose.rotation.left_multiply(crystal_.cell.frac.mat.left_multiply(index_of(row, op)));
  }
  static double explained_by(const Row& row, const ExactPose& pose) {
    return row.d * row.d * pose.scattering_fraction * std::exp(-gemmi::sq(kTurn * pose.rms) * row.s2 / 3);
  }

  Model model_of(const Row& row, const ExactPoses& poses) const {
    double all_fractions = 1;
    for (const ExactPose& pose : poses)
      all_fractions += pose.scattering_fraction * (std::exp(-pose.b * row.s2 / 2) - 1);
    Model model{std::vector<Amplitude>(operators_.size())};
    for (const ExactPose& pose : poses) {
      const double explained = explained_by(row, pose) * std::exp(-pose.b * row.s2 / 2) / all_fractions;
      model.explained += explained;
      const double scale = std::sqrt(explained) * row.norm * (pose.paired ? row.pair : 1);
      for (std::size_t k = 0; k < operators_.size(); ++k) {
        const gemmi::Op& op = operators_[k];
        const Amplitude value = trilinear(*toy_bodies()[pose.body].table.transform, in_body(row, op, pose),
                                          [](Amplitude t) { return t; });
        model.by_operator[k] +=
            scale * value *
            phase_of(index_of(row, op).dot(pose.centre) + row.hkl.dot(gemmi::tran_as_vec3(op)));
      }
    }
    return model;
  }

  const ToyCrystal& crystal_;
  const std::vector<gemmi::Op>& operators_;
  std::vector<Row> rows_;
};

}  // namespace sixfold::test
