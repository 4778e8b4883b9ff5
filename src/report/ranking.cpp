// The rankings of a screen, and of a component's models.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sixfold/job/result.hpp"
#include "sixfold/report/run_text.hpp"
#include "sixfold/report/text.hpp"
#include "tables.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kRanksShown = 10;

/// A spreadsheet would run a cell that starts like a formula.
std::string text_cell(const std::string& text) {
  const std::string cell = printable(text);
  return cell.find_first_of("=+-@\" ") == 0 ? "'" + cell : cell;
}

std::string tfz_cell(const RankedModel& model) { return model.tfz ? fmt::format("{:.1f}", *model.tfz) : ""; }

}  // namespace

ReportTable search_models_table(const Result& result) {
  ReportTable table{
      "Search models",
      {"Component", "Model", "Chains", "Residues", "Identity", "rms (Å)", "Quick LLG", "TFZ", "Search"},
      "rllrrrrrl"};
  const auto is_telling = [](const SearchedModel& model) { return model.identity || !model.chosen; };
  if (std::ranges::none_of(result.search_models, is_telling)) return table;
  for (const SearchedModel& model : result.search_models) {
    const std::string search = model.verdict ? verdict_title(*model.verdict) : model.obstacle;
    table.rows.push_back(
        {std::to_string(model.component + 1),
         model.members.empty() ? model.name
                               : fmt::format("ensemble: {} and {} more", model.name, model.members.size()),
         fmt::to_string(fmt::join(model.chains, " ")), std::to_string(model.residues),
         format_number(model.identity, 2), format_number(model.rms, 2), format_number(model.llg, 1),
         format_number(model.tfz, 1), search + (model.chosen ? " (chosen)" : "")});
  }
  return table;
}

std::string ranking_table(std::span<const RankedModel> ranking) {
  std::string table = "rank\tmodel\tllg\ttfz\tspace_group\tresidues\tnote\n";
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    const RankedModel& model = ranking[i];
    table +=
        model.llg
            ? fmt::format("{}\t{}\t{:.1f}\t{}\t{}\t{}\t{}\n", i + 1, text_cell(model.name), *model.llg,
                          tfz_cell(model), model.space_group, model.residues,
                          model.identity ? fmt::format("{:.0f}% identical", 100 * *model.identity) : "")
            : fmt::format("\t{}\t\t\t\t\tskipped: {}\n", text_cell(model.name), printable(model.obstacle));
  }
  return table;
}

std::string ranking_summary(std::span<const RankedModel> ranking) {
  std::string text =
      fmt::format("{:>4}  {:>8}  {:>5}  {:<12}  {}\n", "rank", "LLG", "TFZ", "space group", "model");
  for (std::size_t i = 0; i < std::min(ranking.size(), kRanksShown) && ranking[i].llg; ++i) {
    const RankedModel& model = ranking[i];
    text += fmt::format("{:>4}  {:>8.1f}  {:>5}  {:<12}  {}\n", i + 1, *model.llg, tfz_cell(model),
                        model.space_group, printable(model.name));
  }
  return text;
}

}  // namespace sixfold
