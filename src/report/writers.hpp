// One function for each output file. All but the reports and the JSON need a result with a model.
#pragma once

#include <string>

#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

constexpr const char* kProgramVersion = SIXFOLD_REPORT_VERSION;

/// Like "sixfold verdict: solved": the mark that every file with a title carries.
std::string verdict_mark(const Result& result);

bool fits_pdb_format(const gemmi::Structure& model);
void write_model_pdb(const Result& result, StagedFile& file);
void write_model_cif(const Result& result, StagedFile& file);

}  // namespace sixfold
