#include "tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "proof_text.hpp"
#include "sixfold/report/finding_text.hpp"
#include "twin_text.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kPeaksShown = 5;
constexpr std::size_t kFeaturesShown = 10;

std::string join(const std::vector<std::string>& items, const char* separator) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : separator) + item;
  return text;
}

std::string percent(double share) { return format_number(100 * share, 1) + "%"; }

std::string triple(double x, double y, double z, int decimals) {
  return join({format_number(x, decimals), format_number(y, decimals), format_number(z, decimals)}, ", ");
}

/// Euler angles as CCP4 has them: R = Rz(α)·Ry(β)·Rz(γ).
std::string euler_angles(const gemmi::Mat33& r) {
  const double sin_beta = std::hypot(r[0][2], r[1][2]);
  const bool about_z = sin_beta < 1e-4;
  const double alpha = about_z ? std::atan2(-r[0][1], r[1][1]) : std::atan2(r[1][2], r[0][2]);
  const double gamma = about_z ? 0 : std::atan2(r[2][1], -r[2][0]);
  const auto degrees = [](double angle) { return std::fmod(gemmi::deg(angle) + 360.05, 360) - 0.05; };
  return triple(degrees(alpha), degrees(std::atan2(sin_beta, r[2][2])), degrees(gamma), 1);
}

std::string euler_angles(const std::array<double, 4>& quaternion) {
  const auto [w, x, y, z] = quaternion;
  return euler_angles(gemmi::Mat33(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y),
                                   2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x),
                                   2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)));
}

std::string translation_of(const gemmi::Transform& transform) {
  return triple(transform.vec.x, transform.vec.y, transform.vec.z, 2);
}

void add_fact(ReportTable& table, const char* label, const std::string& value) {
  table.rows.push_back({label, value});
}

ReportTable features_table(const char* title, const std::vector<MapFeature>& features) {
  ReportTable table{title,
                    {"#", "Height (rms)", "Volume (Å³)", "x, y, z (Å)", "Nearest residue", "Distance (Å)"},
                    "rrrrlr"};
  for (std::size_t i = 0; i < std::min(features.size(), kFeaturesShown); ++i) {
    const MapFeature& feature = features[i];
    table.rows.push_back({std::to_string(i + 1), format_number(feature.height, 1),
                          format_number(feature.volume, 0),
                          triple(feature.position.x, feature.position.y, feature.position.z, 1),
                          feature.nearest_residue, format_number(feature.distance, 1)});
  }
  return table;
}

std::string describe_llg(const Result& result) {
  std::string text = format_number(result.llg, 1);
  if (result.llg_d_min) text += " to " + format_number(result.llg_d_min, 2) + " Å";
  if (result.expected_llg) text += " (expected " + format_number(result.expected_llg, 0) + ")";
  return text;
}

std::string twinning_in_words(const Twinning& twinning) {
  std::string text =
      fmt::format("{}: mean |L| is {} (0.5 untwinned, 0.375 for a perfect twin)",
                  twinning.suspected ? "suspected" : "not seen", format_number(twinning.mean_abs_l, 3));
  if (twinning.suspected && !twinning.laws.empty())
    text += "; possible laws " + join(twin_law_names(twinning), " and ");
  return text;
}

std::string tncs_in_words(const std::optional<TranslationalNcs>& tncs) {
  if (!tncs) return "not seen";
  const auto at = [](const gemmi::Fractional& shift) { return triple(shift.x, shift.y, shift.z, 3); };
  std::string text = fmt::format("Patterson peak of {} at {}", percent(tncs->peak_height), at(tncs->shift()));
  if (tncs->sets.size() == 1 && tncs->sets.front().order() == 2) return text;
  for (const TncsSet& set : tncs->sets) {
    std::vector<std::string> shifts;
    shifts.reserve(set.shifts.size());
    for (const gemmi::Fractional& shift : set.shifts) shifts.push_back(at(shift));
    text += fmt::format("; {} parallel copies, shifted by {}", set.order(), join(shifts, " and "));
  }
  return text;
}

}  // namespace

const char* verdict_title(Verdict verdict) {
  constexpr std::array kTitles{"Solved", "Partial", "Uncertain", "No solution", "Error"};
  return kTitles.at(static_cast<std::size_t>(verdict));
}

ReportTable solution_table(const Result& result) {
  ReportTable table{"Result", {}, "ll"};
  if (result.route) {
    add_fact(table, "Route", *result.route == Route::RigidBody ? "rigid-body fit" : "molecular replacement");
    if (const std::string reason = route_reason_of(result); !reason.empty()) add_fact(table, "Why", reason);
  }
  if (result.dataset.data.space_group != nullptr) {
    const gemmi::UnitCell& cell = result.dataset.data.cell;
    add_fact(table, "Space group", result.dataset.data.space_group->xhm());
    add_fact(table, "Cell",
             fmt::format("{:.2f} {:.2f} {:.2f} Å, {:.2f} {:.2f} {:.2f}°", cell.a, cell.b, cell.c, cell.alpha,
                         cell.beta, cell.gamma));
    const Indexing& indexing = result.dataset.indexing;
    add_fact(table, "Indexing", indexing.is_identity() ? "as given" : "changed by " + indexing.name());
  }
  if (result.llg) add_fact(table, "LLG", describe_llg(result));
  if (const Proof* proof = proof_of(result))
    add_fact(table, "Cross-validated LLG", format_number(proof->llg, 0));
  if (result.tfz) add_fact(table, "TFZ", format_number(result.tfz, 1));
  if (result.solvent_share) add_fact(table, "Solvent", percent(*result.solvent_share));
  if (const ModelFit* fit = best_fit(result)) {
    add_fact(table, "R-work",
             fmt::format("{} ({} reflections)", format_number(fit->r_work, 3), fit->work_reflections));
    add_fact(table, "R-free",
             fmt::format("{} ({} reflections)", format_number(fit->r_free, 3), fit->free_reflections));
    if (fit->twin) {
      add_fact(table, "Twin",
               fmt::format("{}; it adds {:.0f} to the cross-validated LLG", domains_in_words(*fit->twin),
                           fit->twin->llg));
      add_fact(table, "As a twin", twinned_r_in_words(*fit->twin) + "; the maps are detwinned");
    }
    add_fact(table, "Figure of merit", format_number(fit->figure_of_merit, 2));
    add_fact(table, "Bulk solvent", fmt::format("{:.2f} e/Å³, B {:.0f} Å²", fit->k_solvent, fit->b_solvent));
  }
  if (result.time_limit_reached) add_fact(table, "Time limit", "reached: this is the best found so far");
  return table;
}

const char* name_of(CycleKind kind) {
  constexpr std::array kNames{"start", "jelly", "restrained", "rebuild"};
  return kNames.at(static_cast<std::size_t>(kind));
}

ReportTable refinement_table(const Result& result) {
  ReportTable table{"Refinement", {}, "ll"};
  if (!result.refined) return table;
  const RefinedModel& refined = *result.refined;
  const auto change = [](std::optional<double> rigid, std::optional<double> last) {
    return fmt::format("{} (as rigid bodies, {})", format_number(last, 3), format_number(rigid, 3));
  };
  add_fact(table, "Cycles",
           refined.cycle_count() > 0 ? std::to_string(refined.cycle_count()) : "none that lowered R-free");
  add_fact(table, "R-work", change(result.fit->r_work, refined.fit.r_work));
  add_fact(table, "R-free", change(result.fit->r_free, refined.fit.r_free));
  if (refined.fit.twin && result.fit->twin) {
    add_fact(table, "Twinned R-work", change(result.fit->twin->r_work, refined.fit.twin->r_work));
    add_fact(table, "Twinned R-free", change(result.fit->twin->r_free, refined.fit.twin->r_free));
  }
  const refine::GeometryFigures& geometry = refined.geometry();
  add_fact(table, "Bonds",
           fmt::format("rms {:.3f} Å, rms Z {:.2f}", geometry.bond_rmsd, geometry.bond_rms_z));
  add_fact(table, "Angles",
           fmt::format("rms {:.2f}°, rms Z {:.2f}", geometry.angle_rmsd_deg, geometry.angle_rms_z));
  add_fact(table, "Clashes", fmt::format("{} within 2.2 Å", geometry.clashes));
  for (const std::string& note : refined.notes) add_fact(table, "Note", note);
  return table;
}

ReportTable cycles_table(const Result& result) {
  ReportTable table{"R by cycle", {"Cycle", "Kind", "R-work", "R-free", "Bonds (Å)", "Angles (°)"}, "rlrrrr"};
  if (!result.refined) return table;
  if (result.refined->fit.twin) table.title = "Twinned R by cycle";
  for (const RefinementCycle& cycle : result.refined->cycles) {
    table.rows.push_back({std::to_string(table.rows.size()), name_of(cycle.kind),
                          format_number(cycle.r_work, 3), format_number(cycle.r_free, 3),
                          format_number(cycle.geometry.bond_rmsd, 3),
                          format_number(cycle.geometry.angle_rmsd_deg, 2)});
  }
  return table;
}

ReportTable worst_residues_table(const Result& result) {
  ReportTable table{"Residues that fit worst", {"Residue", "Correlation", "Mean B (Å²)"}, "lrr"};
  if (!result.refined) return table;
  for (const refine::ResidueFit& fit : result.refined->worst_residues)
    table.rows.push_back({fit.residue, format_number(fit.correlation, 2), format_number(fit.mean_b, 0)});
  return table;
}

ReportTable copies_table(const Result& result) {
  ReportTable table{"Copies placed",
                    {"#", "Model", "Chains", "LLG", "TFZ", "rms (Å)", "Clashes", "Euler angles (°)",
                     "Shift (Å)", "Believed"},
                    "rllrrrrrrl"};
  for (std::size_t i = 0; i < result.copies.size(); ++i) {
    const PlacedCopy& copy = result.copies[i];
    table.rows.push_back({std::to_string(i + 1), copy.model + (copy.fixed ? " (fixed)" : ""),
                          join(copy.chains, " "), format_number(copy.llg, 1), format_number(copy.tfz, 1),
                          format_number(copy.rms, 2), percent(copy.clash_share),
                          euler_angles(copy.transform.mat), translation_of(copy.transform),
                          copy.believed ? "yes" : "no"});
    for (const PlacedPart& part : copy.parts) {
      table.rows.push_back({"", "part " + part.residues, "", format_number(part.llg, 1), "", "", "",
                            euler_angles(part.transform.mat), translation_of(part.transform),
                            part.believed ? "yes" : "no"});
    }
  }
  return table;
}

ReportTable blobs_table(const Result& result) {
  return result.fit ? features_table("Unexplained difference density", best_fit(result)->blobs)
                    : ReportTable();
}

ReportTable anomalous_table(const Result& result) {
  return result.fit ? features_table("Anomalous peaks", best_fit(result)->anomalous_peaks) : ReportTable();
}

ReportTable chains_table(const Result& result) {
  ReportTable table{"Fit of each chain to the map", {"Chain", "Atoms", "Correlation"}, "lrr"};
  if (!result.fit) return table;
  for (const ChainFit& fit : best_fit(result)->chain_fits)
    table.rows.push_back({fit.chain, std::to_string(fit.atoms), format_number(fit.correlation, 3)});
  return table;
}

ReportTable null_table(const Result& result) {
  ReportTable table{
      "The fit against wrong positions", {"Position", "Count", "Best LLG", "Mean", "Spread"}, "lrrrr"};
  const auto add_sample = [&](const char* label, const std::vector<double>& values) {
    if (values.empty()) return;
    const SampleSummary summary = summarize(values);
    table.rows.push_back({label, std::to_string(values.size()), format_number(summary.highest, 1),
                          format_number(summary.mean, 1), format_number(summary.deviation, 1)});
  };
  add_sample("Refined from a wrong start", result.null_distribution.refined_fits);
  add_sample("Random", result.null_distribution.random_translations);
  if (!table.rows.empty()) {
    table.rows.insert(table.rows.begin(),
                      {"This placement", "1", format_number(result.null_distribution.llg, 1), "", ""});
  }
  return table;
}

ReportTable alternatives_table(const Result& result) {
  ReportTable table{"Alternatives", {"Space group", "Indexing", "LLG", "Candidate"}, "llrl"};
  for (const Alternative& alternative : result.alternatives) {
    table.rows.push_back({alternative.space_group, alternative.reindex, format_number(alternative.llg, 1),
                          description_of(alternative) + (alternative.chosen ? " (chosen)" : "")});
  }
  return table;
}

ReportTable shells_table(const Result& result) {
  ReportTable table{
      "R by resolution", {"Resolution (Å)", "Reflections", "R-work", "R-free", "σA", "FOM"}, "rrrrrr"};
  if (!result.fit) return table;
  for (const RShell& shell : best_fit(result)->shells) {
    table.rows.push_back({fmt::format("{:.2f}–{:.2f}", shell.d_max, shell.d_min),
                          std::to_string(shell.reflections), format_number(shell.r_work, 3),
                          format_number(shell.r_free, 3), format_number(shell.sigma_a, 2),
                          format_number(shell.figure_of_merit, 2)});
  }
  return table;
}

ReportTable data_table(const Result& result) {
  ReportTable table{"Data", {}, "ll"};
  const DataStatistics& statistics = result.dataset.observations.statistics;
  if (statistics.reflections == 0) return table;
  add_fact(table, "Resolution", fmt::format("{:.2f}–{:.2f} Å", statistics.d_max, statistics.d_min));
  add_fact(
      table, "Reflections",
      fmt::format("{} {}{}; outliers: {}", statistics.reflections,
                  result.dataset.data.quantity == Quantity::Intensity ? "intensities" : "amplitudes",
                  result.dataset.data.has_bijvoet_pairs ? ", with Bijvoet pairs" : "", statistics.outliers));
  add_fact(table, "Completeness", percent(statistics.completeness));
  add_fact(table, "Wilson B", format_number(statistics.wilson_b, 1) + " Å²");
  add_fact(table, "Anisotropy", "ΔB " + format_number(statistics.anisotropic_delta_b, 1) + " Å²");
  if (statistics.twinning.mean_abs_l) add_fact(table, "Twinning", twinning_in_words(statistics.twinning));
  add_fact(table, "Translational NCS", tncs_in_words(statistics.tncs));
  return table;
}

ReportTable inputs_table(const Result& result) {
  ReportTable table{"Inputs", {}, "ll"};
  for (const InputSummary& input : result.remarks.inputs) {
    table.rows.push_back(
        {input.role, input.format.empty() ? input.name : input.name + " (" + input.format + ")"});
    for (const std::string& note : input.notes) add_fact(table, "", note);
  }
  return table;
}

ReportTable steps_table(const Result& result) {
  ReportTable table{"Search",
                    {"Step", "Model", "Depth", "Resolution (Å)", "Reflections", "Orientations", "Translated"},
                    "rllrrrr"};
  for (const SearchStep& step : result.steps) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), step.model, step.depth,
                          format_number(step.d_min, 2), std::to_string(step.reflections),
                          std::to_string(step.orientation_scores.size()),
                          std::to_string(step.orientations_translated)});
  }
  return table;
}

ReportTable rotation_peaks_table(const SearchStep& step) {
  ReportTable table{"Rotation peaks", {"#", "Score", "Z", "Euler angles (°)"}, "rrrr"};
  for (std::size_t i = 0; i < std::min(step.rotation_peaks.size(), kPeaksShown); ++i) {
    const RotationPeak& peak = step.rotation_peaks[i];
    table.rows.push_back({std::to_string(i + 1), format_number(peak.score, 1), format_number(peak.z, 1),
                          euler_angles(peak.quaternion)});
  }
  return table;
}

ReportTable translation_peaks_table(const SearchStep& step) {
  ReportTable table{
      "Translation peaks", {"#", "LLG", "Space group", "Euler angles (°)", "Centre (frac.)"}, "rrlrr"};
  for (std::size_t i = 0; i < std::min(step.translation_peaks.size(), kPeaksShown); ++i) {
    const TranslationPeak& peak = step.translation_peaks[i];
    const auto [x, y, z] = peak.centre_frac;
    table.rows.push_back({std::to_string(i + 1), format_number(peak.llg, 1), peak.space_group,
                          euler_angles(peak.quaternion), triple(x, y, z, 3)});
  }
  return table;
}

std::string format_number(std::optional<double> value, int decimals) {
  if (!value || !std::isfinite(*value)) return "–";
  std::string text = fmt::format("{:.{}f}", *value, decimals);
  if (text.find_first_not_of("-0.") == std::string::npos && text[0] == '-') text.erase(0, 1);
  return text;
}

std::vector<std::string> twin_law_names(const Twinning& twinning) {
  std::vector<std::string> names;
  names.reserve(twinning.laws.size());
  for (const gemmi::Op& law : twinning.laws) names.push_back(law.as_hkl().triplet());
  return names;
}

SampleSummary summarize(const std::vector<double>& values) {
  SampleSummary summary{.highest = std::ranges::max(values)};
  for (const double value : values) summary.mean += value / values.size();
  double squares = 0;
  for (const double value : values) squares += gemmi::sq(value - summary.mean);
  if (values.size() > 1) summary.deviation = std::sqrt(squares / (values.size() - 1));
  return summary;
}

std::size_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (!lines.empty() && count_characters(lines.back()) + 1 + count_characters(word) <= width) {
      lines.back().append(" ").append(word);
    } else {
      lines.emplace_back(word);
    }
  }
  return lines;
}

}  // namespace sixfold
