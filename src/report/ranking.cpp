// A screen's ranking.
#include <algorithm>

#include <fmt/format.h>

#include "sixfold/job/result.hpp"
#include "sixfold/report/run_text.hpp"
#include "sixfold/report/text.hpp"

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

std::string ranking_table(std::span<const RankedModel> ranking) {
  std::string table = "rank\tmodel\tllg\ttfz\tspace_group\tresidues\tnote\n";
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    const RankedModel& model = ranking[i];
    table += model.llg ? fmt::format("{}\t{}\t{:.1f}\t{}\t{}\t{}\t\n", i + 1, text_cell(model.name),
                                     *model.llg, tfz_cell(model), model.space_group, model.residues)
                       : fmt::format("\t{}\t\t\t\t\tskipped: {}\n", text_cell(model.name),
                                     printable(model.obstacle));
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
