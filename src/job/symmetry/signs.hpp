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

/// Twinning can hide the copies that do not obey its law. Those that do then pass for a whole crystal with
/// much solvent, in too high a group or with the wrong screw axes.
bool may_hide_copies(const RigidResult& result);

/// Whether the data look twinned, and the chains obey a twin law; its mates are then alike with no twinning.
bool has_ncs_for_a_twin_law(const RigidResult& result);

/// A search that finds nothing is no sign.
std::optional<SymmetrySign> sign_in_placement(const RigidResult& result);

}  // namespace sixfold
