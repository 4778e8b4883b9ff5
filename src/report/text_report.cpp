// PREFIX_report.txt, and the summary for the terminal.
#include <algorithm>

#include <fmt/format.h>

#include "proof_text.hpp"
#include "sixfold/report/finding_text.hpp"
#include "sixfold/report/text.hpp"
#include "symmetry_text.hpp"
#include "tables.hpp"
#include "twin_text.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kPageWidth = 100;

/// `text` after `label`, with its later lines indented to match.
std::string paragraph(std::string label, const std::string& text) {
  const std::size_t indent = count_characters(label);
  std::string lines;
  for (const std::string& line : wrap_words(printable(text), kPageWidth - std::min(indent, kPageWidth / 2))) {
    lines += label + line + "\n";
    label.assign(indent, ' ');
  }
  return lines;
}

std::string heading(const std::string& title) {
  return "\n" + title + "\n" + std::string(count_characters(title), '-') + "\n";
}

std::string pad(const std::string& cell, std::size_t width, char alignment) {
  const std::string space(width - count_characters(cell), ' ');
  return alignment == 'r' ? space + cell : cell + space;
}

std::string as_text(ReportTable table) {
  if (table.rows.empty()) return "";
  const bool is_fact_list = table.headings.empty();
  if (!is_fact_list) table.rows.insert(table.rows.begin(), table.headings);
  std::vector<std::size_t> widths(table.alignment.size());
  for (std::vector<std::string>& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], count_characters(row[i]));
    }
  }
  std::string text = heading(table.title);
  for (const std::vector<std::string>& row : table.rows) {
    if (is_fact_list) {
      text += paragraph("  " + pad(row[0], widths[0] + 2, 'l'), row[1]);
      continue;
    }
    for (std::size_t i = 0; i < row.size(); ++i) text += "  " + pad(row[i], widths[i], table.alignment[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string render_search(const Result& result) {
  std::string text = as_text(steps_table(result));
  for (std::size_t i = 0; i < result.steps.size(); ++i) {
    for (ReportTable table :
         {rotation_peaks_table(result.steps[i]), translation_peaks_table(result.steps[i])}) {
      if (result.steps.size() > 1) table.title += fmt::format(" of step {}", i + 1);
      text += as_text(table);
    }
  }
  return text;
}

std::string key_figure_lines(const Result& result) {
  std::string line = group_and_indexing(*result.dataset.data.space_group, result.dataset.indexing) + ", " +
                     counted_copies(result.copies.size());
  const auto add = [&](const char* label, std::optional<double> value, int decimals) {
    if (value) line += fmt::format(", {} {}", label, format_number(value, decimals));
  };
  add("LLG", result.llg, 0);
  add("TFZ", result.tfz, 1);
  if (result.fit) {
    add("R-work", best_fit(result)->r_work, 3);
    add("R-free", best_fit(result)->r_free, 3);
  }
  return line;
}

std::string refinement_lines(const Result& result) {
  const RefinedModel& refined = *result.refined;
  const std::optional<TwinFit>& twin = result.fit->twin;
  const std::string course =
      refined.cycle_count() == 0
          ? "Not changed by refinement"
          : fmt::format("Refined for {} {} from {}R-free {}", refined.cycle_count(),
                        refined.cycle_count() == 1 ? "cycle" : "cycles", twin ? "twinned " : "",
                        format_number(twin ? twin->r_free : result.fit->r_free, 3));
  std::string text = fmt::format("  {}; rms bonds {:.3f} Å, angles {:.2f}°\n", course,
                                 refined.geometry().bond_rmsd, refined.geometry().angle_rmsd_deg);
  for (const std::string& note : refined.notes) text += "  " + printable(note) + "\n";
  return text;
}

}  // namespace

std::string text_report(const Result& result) {
  std::string text = fmt::format("Verdict:   {}\n", verdict_title(result.verdict));
  text += paragraph("Reason:    ", reason_of(result));
  text += paragraph("Next step: ", next_step_of(result));
  const std::vector<std::string> warning_lines = warnings_of(result);
  if (!warning_lines.empty()) text += heading("Warnings");
  for (const std::string& warning : warning_lines) text += paragraph("  - ", warning);
  for (const auto make_table :
       {solution_table, refinement_table, copies_table, proof_table, blobs_table, anomalous_table,
        worst_residues_table, chains_table, null_table, alternatives_table, point_groups_table,
        search_models_table, shells_table, cycles_table, data_table})
    text += as_text(make_table(result));
  text += render_search(result);
  text += as_text(inputs_table(result));
  return text + fmt::format("\nWritten by sixfold {}.\n", kProgramVersion);
}

std::string text_summary(const Result& result, const std::string& prefix) {
  std::string text = fmt::format("{}: {}\n", verdict_title(result.verdict), printable(reason_of(result)));
  if (!result.copies.empty() && result.dataset.data.space_group != nullptr)
    text += "  " + printable(key_figure_lines(result)) + "\n";
  if (const ModelFit* fit = best_fit(result); fit != nullptr && fit->twin)
    text +=
        fmt::format("  Twinned by {}: {}\n", domains_in_words(*fit->twin), twinned_r_in_words(*fit->twin));
  if (result.refined) text += refinement_lines(result);
  // The difference map of a doubtful placement shows nothing real.
  if (result.verdict == Verdict::Solved && result.fit && !best_fit(result)->blobs.empty()) {
    const MapFeature& blob = best_fit(result)->blobs.front();
    text += fmt::format("  Top unexplained blob: {:.0f} Å³, {:.1f} rms high, {:.1f} Å from {}\n", blob.volume,
                        blob.height, blob.distance, printable(blob.nearest_residue));
  }
  if (const std::string step = next_step_of(result, prefix); !step.empty())
    text += "  Next step: " + printable(step) + "\n";
  return text;
}

}  // namespace sixfold
