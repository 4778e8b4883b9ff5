// The content that the text report and the page share. Nothing here is escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {

struct ReportTable {
  std::string title;
  std::vector<std::string> headings;  ///< Empty for a list of labelled facts.
  std::string alignment;              ///< 'l' or 'r' for each column.
  std::vector<std::vector<std::string>> rows;
};

/// Like "No solution".
const char* verdict_title(Verdict verdict);

/// Like "jelly".
const char* name_of(CycleKind kind);

/// Each has no rows where the result has nothing to say. R factors and maps are the refined model's, if there
/// is one.
ReportTable solution_table(const Result& result);
ReportTable refinement_table(const Result& result);
ReportTable cycles_table(const Result& result);
ReportTable worst_residues_table(const Result& result);
ReportTable copies_table(const Result& result);
ReportTable blobs_table(const Result& result);
ReportTable anomalous_table(const Result& result);
ReportTable chains_table(const Result& result);
ReportTable null_table(const Result& result);
ReportTable alternatives_table(const Result& result);
ReportTable search_models_table(const Result& result);
ReportTable point_groups_table(const Result& result);
ReportTable shells_table(const Result& result);
ReportTable data_table(const Result& result);
ReportTable inputs_table(const Result& result);
ReportTable steps_table(const Result& result);
ReportTable rotation_peaks_table(const SearchStep& step);
ReportTable translation_peaks_table(const SearchStep& step);

/// A dash for a value that is not known.
std::string format_number(std::optional<double> value, int decimals);
std::vector<std::string> twin_law_names(const Twinning& twinning);

struct SampleSummary {
  double mean = 0;
  double deviation = 0;
  double highest = 0;
};
/// `values` is not empty.
SampleSummary summarize(const std::vector<double>& values);

std::size_t count_characters(std::string_view utf8);
/// Lines of at most `width` characters; a longer word has a line to itself.
std::vector<std::string> wrap_words(std::string_view text, std::size_t width);

}  // namespace sixfold
