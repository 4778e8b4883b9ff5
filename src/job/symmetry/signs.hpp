// The signs that data are merged in too high a point group.
#pragma once

#include "sixfold/job/result.hpp"
#include "sixfold/job/symmetry_finding.hpp"

namespace sixfold {

/// How far the L-test is from that of an untwinned crystal, for a reason that no twin law gives.
enum class TwinLikeness { None, Faint, Plain, Strong, ManyDomains };

TwinLikeness unexplained_twinning(const Dataset& dataset);

/// Whether a copy is significant or nearly, whatever else is wrong with it.
bool is_nearly_believed(const RigidResult& result);

/// A search that finds nothing is no sign.
std::optional<SymmetrySign> sign_in_placement(const RigidResult& result);

}  // namespace sixfold
