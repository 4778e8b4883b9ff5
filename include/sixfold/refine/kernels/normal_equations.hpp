// The gradient and the Gauss–Newton matrix, JᵀJ. Each atom gathers its own row, so nothing is added
// atomically.
#pragma once

#include "sixfold/refine/kernels/contacts.hpp"
#include "sixfold/refine/step_settings.hpp"

namespace sixfold::refine {

SIXFOLD_HD void add_to(Site& site, Vector3 v, float b = 0) {
  site = {site.x + v.x, site.y + v.y, site.z + v.z, site.b + b};
}

SIXFOLD_HD void add_to(Block& block, const Matrix3& m, float b = 0) {
  add_to(block.rows[0], m.x, b);
  add_to(block.rows[1], m.y);
  add_to(block.rows[2], m.z);
}

/// An index for each atom.
struct BuildEquations {
  PairFinder pairs;
  NormalEquations equations;
  const Site* data_gradient;  ///< Both are null for the restraints alone.
  const Site* data_curvature;
  StepSettings settings;

  SIXFOLD_HD void operator()(int atom) const {
    const RestraintView& restraints = pairs.restraints;
    const int first = restraints.relative_starts[atom];
    const int relatives = restraints.relative_starts[atom + 1] - first;
    const int length = relatives + pairs.measured.contact_counts[atom];
    Block* row = equations.blocks + equations.row_start(atom);
    std::int32_t* columns = equations.columns + equations.row_start(atom);
    for (int k = 0; k < length; ++k) {
      row[k] = {};
      columns[k] = k < relatives ? restraints.relatives[first + k].atom
                                 : pairs.measured.contacts[atom * kMostContacts + k - relatives].atom;
    }
    equations.row_lengths[atom] = length;

    Site gradient = data_gradient != nullptr ? data_gradient[atom] : Site();
    const Site curvature = data_curvature != nullptr ? data_curvature[atom] : Site();
    const float damping = settings.position_damping;
    Block own{{{kernels::at_least(curvature.x, 0) + damping, 0, 0,
                kernels::at_least(curvature.b, 0) + settings.b_damping},
               {0, kernels::at_least(curvature.y, 0) + damping, 0, 0},
               {0, 0, kernels::at_least(curvature.z, 0) + damping, 0}}};
    add_pairs(atom, row, own, gradient);
    row[restraints.find_relative(atom, atom)] = own;
    add_terms(atom, row, gradient);
    add_planes(atom, row, gradient);
    equations.gradient[atom] = gradient;
    equations.preconditioner[atom] = inverted(atom, row[restraints.find_relative(atom, atom)]);
  }

  SIXFOLD_HD void add_pairs(int atom, Block* row, Block& own, Site& gradient) const {
    const float jelly = settings.jelly_sigma > 0 ? 1 / (settings.jelly_sigma * settings.jelly_sigma) : 0;
    pairs.for_each(atom, [&](const Pair& pair) {
      add_to(gradient, pair.direction * (-pair.overlap_z / kRepulsionSigma), pair.b_z * pair.by_own_b);
      // The jelly body stiffens the model's own distances, and pulls on nothing.
      float stiffness = pair.overlap_z > 0 ? 1 / (kRepulsionSigma * kRepulsionSigma) : 0;
      if (pair.op == kNoOperator && pair.relation > Relation::OneThree) stiffness += jelly;
      const Vector3 pull = pair.direction * stiffness;
      const Vector3 at_other =
          pair.op > 0 ? pair.direction * pairs.restraints.rotations[pair.op] : pair.direction;
      add_to(own, outer(pull, pair.direction), pair.by_own_b * pair.by_own_b);
      add_to(row[pair.column], outer(pull, -at_other), pair.by_own_b * pair.by_other_b);
    });
  }

  SIXFOLD_HD void add_terms(int atom, Block* row, Site& gradient) const {
    const RestraintView& restraints = pairs.restraints;
    for (int m = restraints.term_starts[atom]; m < restraints.term_starts[atom + 1]; ++m) {
      const Membership member = restraints.term_memberships[m];
      const Term& term = restraints.terms[member.index];
      const Residual& residual = pairs.measured.residuals[member.index];
      const Vector3 slope = residual.slopes[member.place];
      add_to(gradient, slope * residual.z);
      for (int k = 0; k < atoms_in(term.kind); ++k) {
        add_to(row[restraints.find_relative(atom, term.atoms[k])], outer(slope, residual.slopes[k]));
      }
    }
  }

  /// The plane follows its atoms, so shifts along the normal count only as far as no shift or tilt of the
  /// plane explains them.
  SIXFOLD_HD void add_planes(int atom, Block* row, Site& gradient) const {
    const RestraintView& restraints = pairs.restraints;
    for (int m = restraints.plane_starts[atom]; m < restraints.plane_starts[atom + 1]; ++m) {
      const Membership member = restraints.plane_memberships[m];
      const Plane plane = restraints.planes[member.index];
      const PlaneFit fit = pairs.measured.plane_fits[member.index];
      const std::int32_t* atoms = restraints.plane_atoms + plane.first;
      const Vector3 origin = position(pairs.sites[atoms[0]]);
      const Vector3 arm = position(pairs.sites[atom]) - origin - fit.centre;
      const float height = dot(arm, fit.normal);
      const Vector3 pull = fit.normal * (1 / (plane.sigma * plane.sigma));
      add_to(gradient, pull * height);
      const Vector3 lever = fit.inverse_spread * (arm - fit.normal * height);
      for (int k = 0; k < plane.count; ++k) {
        const float explained = 1 / kernels::to_real(plane.count) +
                                dot(lever, position(pairs.sites[atoms[k]]) - origin - fit.centre);
        const float share = (k == member.place ? 1.0F : 0.0F) - explained;
        add_to(row[restraints.find_relative(atom, atoms[k])], outer(pull * share, fit.normal));
      }
    }
  }

  /// On a special position, the inverse within the shifts that are allowed. Every step then lies among them.
  SIXFOLD_HD Block inverted(int atom, const Block& block) const {
    Matrix3 m{position(block.rows[0]), position(block.rows[1]), position(block.rows[2])};
    if (const int special = pairs.restraints.types[atom].special; special < 0) {
      m = inverse(m);
    } else {
      const Matrix3 allowed = pairs.restraints.site_projectors[special];
      const Matrix3 barred = diagonal_matrix(1) + allowed * -1;
      m = allowed * inverse(allowed * m * allowed + barred * trace(m)) * allowed;
    }
    Block result{};
    add_to(result, m, 1 / block.rows[0].b);
    return result;
  }
};

}  // namespace sixfold::refine
