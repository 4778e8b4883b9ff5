// One function for each output file.
#pragma once

#include <string>

#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {

constexpr const char* kProgramVersion = SIXFOLD_REPORT_VERSION;

/// Like "sixfold verdict: solved": the mark that every file with a title carries.
std::string verdict_mark(const Result& result);

bool fits_hklf_format(const ModelFit& fit);

using Writer = void(const Result& result, StagedFile& file, ThreadPool& threads);
Writer write_model_pdb;
Writer write_model_cif;
Writer write_mtz;
Writer write_sure_pdb;
Writer write_sure_cif;
Writer write_refined_pdb;
Writer write_refined_cif;
Writer write_refined_mtz;
Writer write_hklf;
Writer write_weighted_map;
Writer write_difference_map;
Writer write_search_file;
Writer write_page;
Writer write_coot_script;

}  // namespace sixfold
