// The proof by cross-validation, in words and as a table.
#pragma once

#include <string>

#include "tables.hpp"

namespace sixfold {

/// Null if there was none.
const Proof* proof_of(const Result& result);

/// Why the weakest copy that is believed is, if not as a rigid body; else empty.
std::string grounds_in_words(const SearchFinding& finding);
/// What bending showed of a placement that is not believed; empty if there was no proof.
std::string failed_proof_in_words(const SearchEvidence& evidence);
/// For the rules that only a proof can lead to.
std::string reason_by_proof(const SearchFinding& finding, const std::string& group);

/// Like "other_space_group".
const char* name_of(Decoy::Kind kind);
/// How the proof works, for a reader of the table.
std::string proof_explanation(const Proof& proof);
ReportTable proof_table(const Result& result);

}  // namespace sixfold
