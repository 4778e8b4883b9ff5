// The residuals of bonds, angles, torsions, chiral volumes, NCS distances and planes, with their derivatives.
#pragma once

#include "sixfold/refine/kernels/geometry_buffers.hpp"

namespace sixfold::refine {

/// An NCS term gives way beyond this many sigmas (Geman–McClure), so that real differences survive.
constexpr float kNcsYield = 5;

/// atan2, to about 2·10⁻⁷. The polynomial is Abramowitz & Stegun's 4.4.49.
SIXFOLD_HD float angle_of(float y, float x) {
  const float across = y * kernels::sign_of(y);
  const float along = x * kernels::sign_of(x);
  const float t =
      kernels::at_most(across, along) / kernels::at_least(kernels::at_least(across, along), 1e-20F);
  float angle =
      t * kernels::polynomial(t * t, 1.0F, -0.3333314528F, 0.1999355085F, -0.1420889944F, 0.1065626393F,
                              -0.0752896400F, 0.0429096138F, -0.0161657367F, 0.0028662257F);
  if (across > along) angle = kernels::kPi / 2 - angle;
  if (x < 0) angle = kernels::kPi - angle;
  return y < 0 ? -angle : angle;
}

// Each of these returns a quantity in `z`, and its derivatives.

SIXFOLD_HD Residual bond_length(Vector3 from, Vector3 to) {
  const float distance = length(from - to);
  const Vector3 along = (from - to) * (1 / distance);
  return {distance, {along, -along, {}, {}}};
}

SIXFOLD_HD Residual bond_angle(const Vector3 (&p)[4]) {
  const Vector3 a = p[0] - p[1];
  const Vector3 b = p[2] - p[1];
  const Vector3 normal = cross(a, b);
  const float area = length(normal);
  const Vector3 by_a = cross(a, normal) * (1 / (kernels::at_least(dot(a, a), 0.01F) * area));
  const Vector3 by_b = cross(normal, b) * (1 / (kernels::at_least(dot(b, b), 0.01F) * area));
  return {angle_of(area, dot(a, b)), {by_a, -(by_a + by_b), by_b, {}}};
}

/// Blondel & Karplus (1996). The derivatives are kept finite where three atoms come into line.
SIXFOLD_HD Residual torsion_angle(const Vector3 (&p)[4]) {
  const Vector3 first = p[1] - p[0];
  const Vector3 axis = p[2] - p[1];
  const Vector3 last = p[3] - p[2];
  const Vector3 m = cross(first, axis);
  const Vector3 n = cross(axis, last);
  const float span = kernels::at_least(length(axis), 0.1F);
  const Vector3 by_first = m * (-span / kernels::at_least(dot(m, m), 0.1F));
  const Vector3 by_last = n * (span / kernels::at_least(dot(n, n), 0.1F));
  const Vector3 shared = (by_first * dot(first, axis) - by_last * dot(last, axis)) * (1 / (span * span));
  return {angle_of(span * dot(first, n), dot(m, n)),
          {by_first, -by_first - shared, shared - by_last, by_last}};
}

SIXFOLD_HD Residual chiral_volume(const Vector3 (&p)[4]) {
  const Vector3 a = p[1] - p[0];
  const Vector3 b = p[2] - p[0];
  const Vector3 c = p[3] - p[0];
  return {dot(a, cross(b, c)),
          {-(cross(b, c) + cross(c, a) + cross(a, b)), cross(b, c), cross(c, a), cross(a, b)}};
}

SIXFOLD_HD Residual length_difference(const Vector3 (&p)[4]) {
  const Residual first = bond_length(p[0], p[1]);
  const Residual second = bond_length(p[2], p[3]);
  return {first.z - second.z, {first.slopes[0], first.slopes[1], second.slopes[1], second.slopes[0]}};
}

SIXFOLD_HD Residual deviation_from_target(const Term& term, const Vector3 (&p)[4]) {
  Residual deviation = term.kind == TermKind::Bond        ? bond_length(p[0], p[1])
                       : term.kind == TermKind::Angle     ? bond_angle(p)
                       : term.kind == TermKind::Torsion   ? torsion_angle(p)
                       : term.kind == TermKind::Chirality ? chiral_volume(p)
                                                          : length_difference(p);
  deviation.z -= term.target;
  if (term.kind == TermKind::Torsion) {
    const float repeat = 2 * kernels::kPi / kernels::to_real(term.period);
    deviation.z -= repeat * kernels::to_real(kernels::nearest_int(deviation.z / repeat));
  }
  return deviation;
}

/// An index for each term, then for each plane.
struct MeasureTerms {
  static constexpr int kGrain = 2048;
  static constexpr int kSums = kTallies;

  RestraintView restraints;
  Measurements measured;
  const Site* sites;
  kernels::Sum* totals;

  SIXFOLD_HD void operator()(int index, kernels::Sum (&sums)[kSums]) const {
    if (index < restraints.term_count) {
      measure_term(index, sums);
    } else {
      measure_plane(index - restraints.term_count, sums);
    }
  }

  SIXFOLD_HD void measure_term(int index, kernels::Sum (&sums)[kSums]) const {
    const Term term = restraints.terms[index];
    Vector3 places[4];
    for (int k = 0; k < 4; ++k) {
      places[k] = position(sites[term.atoms[k]]);
      if ((term.in_image >> k & 1) != 0) places[k] = restraints.link_images[term.image] * places[k];
    }
    Residual residual = deviation_from_target(term, places);
    const float z = residual.z / term.sigma;
    if (term.from_dictionary && term.kind == TermKind::Bond) {
      sums[kBondSq] += to_tally(residual.z * residual.z);
      sums[kBondZSq] += to_tally(z * z);
    } else if (term.from_dictionary && term.kind == TermKind::Angle) {
      sums[kAngleSq] += to_tally(residual.z * residual.z);
      sums[kAngleZSq] += to_tally(z * z);
    }
    // ½z²·give has the derivative z·give², which the residual and its slopes share.
    const float give = term.kind == TermKind::EqualLengths ? 1 / (1 + z * z / (kNcsYield * kNcsYield)) : 1;
    sums[kValue] += to_tally(0.5F * z * z * give);
    residual.z = z * give;
    for (int k = 0; k < 4; ++k) {
      Vector3& slope = residual.slopes[k];
      slope = slope * (give / term.sigma);
      if ((term.in_image >> k & 1) != 0) slope = slope * restraints.link_images[term.image].matrix;
    }
    measured.residuals[index] = residual;
  }

  /// The normal is the spread's least eigenvector, and so the greatest of its adjugate, which squaring brings
  /// out.
  static SIXFOLD_HD Vector3 normal_of(const Matrix3& spread) {
    Matrix3 m = adjugate(spread);
    for (int i = 0; i < 6; ++i) {
      m = m * (1 / kernels::at_least(trace(m), 1e-12F));
      m = m * m;
    }
    const Vector3 row = m.x.x >= m.y.y && m.x.x >= m.z.z ? m.x : m.y.y >= m.z.z ? m.y : m.z;
    return row * (1 / length(row));
  }

  SIXFOLD_HD void measure_plane(int index, kernels::Sum (&sums)[kSums]) const {
    const Plane plane = restraints.planes[index];
    const std::int32_t* atoms = restraints.plane_atoms + plane.first;
    const Vector3 origin = position(sites[atoms[0]]);
    Vector3 mean;
    for (int k = 1; k < plane.count; ++k) mean = mean + (position(sites[atoms[k]]) - origin);
    mean = mean * (1 / kernels::to_real(plane.count));
    Matrix3 spread = diagonal_matrix(1e-3F);
    for (int k = 0; k < plane.count; ++k) {
      const Vector3 arm = position(sites[atoms[k]]) - origin - mean;
      spread = spread + outer(arm, arm);
    }
    const Vector3 normal = normal_of(spread);
    for (int k = 0; k < plane.count; ++k) {
      const float z = dot(position(sites[atoms[k]]) - origin - mean, normal) / plane.sigma;
      sums[kValue] += to_tally(0.5F * z * z);
    }
    measured.plane_fits[index] = {mean, normal, inverse(spread + outer(normal, normal) * trace(spread))};
  }
};

}  // namespace sixfold::refine
