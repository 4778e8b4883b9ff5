#include "symmetry_text.hpp"

#include <array>

#include <fmt/ranges.h>

#include "sixfold/core/shell.hpp"
#include "sixfold/report/finding_text.hpp"
#include "sixfold/report/text.hpp"
#include "tables.hpp"

namespace sixfold {
namespace {

struct SignText {
  const char* name;
  const char* words;
};

const SignText& text_of_sign(SymmetrySign sign) {
  static constexpr std::array<SignText, 6> kSigns{
      {{"asked_for", "--try-space-groups asks for them"},
       {"twin_like", "the data look twinned, and no twin law explains it"},
       {"no_room", "the model has no room in the data's point group"},
       {"clash_across_axis", "the placement clashes with its own symmetry mates"},
       {"poor_fit", "the placement fits much worse than expected"},
       {"half_empty", "the data look twinned, and the placement leaves room for more"}}};
  return kSigns.at(static_cast<std::size_t>(sign));
}

std::string parameters_of(const gemmi::UnitCell& cell, int decimals) {
  return fmt::format("{:.{}f}", fmt::join(cell_parameters(cell), " "), decimals);
}

std::string with_cell(const gemmi::SpaceGroup& group, const gemmi::UnitCell& cell) {
  return group.xhm() + ", with the cell " + parameters_of(cell, 1);
}

std::string options_for(const gemmi::SpaceGroup& group, const Indexing& indexing) {
  return (indexing.is_identity() ? "" : shell_quoted("--reindex=" + indexing.name()) + " ") +
         "--space-group " + shell_quoted(group.xhm());
}

/// It starts from this job's own files, so it needs none of the options that read the user's.
std::string command_for(const FurtherSymmetry& higher, const Result& result, std::string prefix) {
  if (prefix.starts_with('-')) prefix.insert(0, "./");
  const double rms = std::ranges::max(result.copies, {}, &PlacedCopy::rms).rms;
  const std::string model = fmt::format("{}_model.cif,chain={},copies=1,rms={:.1f}", prefix,
                                        fmt::join(higher.chains, "+"), std::max(rms, 0.5));
  const std::string cell =
      higher.cell_to_give ? "--cell '" + parameters_of(*higher.cell_to_give, 3) + "' " : "";
  return fmt::format("sixfold {} {} --model {} {}{} -o {}", result.refined ? "run" : "mr",
                     shell_quoted(prefix + ".mtz"), shell_quoted(model), cell,
                     options_for(*higher.group, higher.indexing),
                     shell_quoted(prefix + "_" + higher.group->short_name()));
}

std::string reason_for_choice(const SubgroupFinding& finding) {
  const PointGroupTrial& chosen = finding.trials[finding.chosen];
  const PointGroupTrial& own = finding.trials.front();
  if (finding.out_of_time) return "The time limit came before the subgroups could be compared.";
  if (finding.rival) {
    const PointGroupTrial& rival = finding.trials[*finding.rival];
    const auto name = [](const PointGroupTrial& trial) {
      return group_and_indexing(*trial.group, trial.indexing) + (trial.domains > 1 ? " as a twin" : "");
    };
    return fmt::format("The space group is open between {} and {}, whose cross-validated LLGs are {} and {}.",
                       name(chosen), name(rival), format_number(chosen.llg, 0), format_number(rival.llg, 0));
  }
  if (finding.chosen == 0) return {};
  return fmt::format(
      "The data {} merged in too high a point group, as a twin of {}: {}.",
      chosen.verdict <= Verdict::Partial ? "are" : "may be", chosen.group->xhm(),
      own.has_room ? fmt::format("its cross-validated LLG is {} against {} in {}",
                                 format_number(chosen.llg, 0), format_number(own.llg, 0), own.group->xhm())
                   : "the model has no room in " + own.group->xhm());
}

std::string pseudo_symmetry_warning(const FurtherSymmetry& pseudo) {
  const std::string start = fmt::format("Pseudo-symmetry: the chains obey {} within {:.1f} Å rms, but ",
                                        group_and_indexing(*pseudo.group, pseudo.indexing), pseudo.rmsd);
  if (pseudo.is_twin_law) return start + "the data obey it only through twinning.";
  if (!pseudo.correlation)
    return start + "too few of the reflections that it relates are measured to test it.";
  return start +
         fmt::format("the data or the cell do not: the amplitudes that it relates correlate by {:.2f}.",
                     *pseudo.correlation);
}

}  // namespace

const char* name_of(SymmetrySign sign) { return text_of_sign(sign).name; }

const SymmetryFinding& symmetry_of(const Result& result) {
  static const SymmetryFinding nothing;
  return result.symmetry ? *result.symmetry : nothing;
}

std::string group_and_indexing(const gemmi::SpaceGroup& group, const Indexing& indexing) {
  return group.xhm() + (indexing.is_identity() ? "" : " (reindexed by " + indexing.name() + ")");
}

std::string with_symmetry_reason(const std::string& reason, const Result& result) {
  const SymmetryFinding& symmetry = symmetry_of(result);
  const std::string choice = symmetry.subgroups ? reason_for_choice(*symmetry.subgroups) : "";
  if (symmetry.higher) {
    return fmt::format("{} The copies and the data both have the higher symmetry {}.", reason,
                       group_and_indexing(*symmetry.higher->group, symmetry.higher->indexing));
  }
  if (choice.empty()) return reason;
  return symmetry.subgroups->rival ? choice + " " + reason : reason + " " + choice;
}

std::string with_symmetry_step(const std::string& step, const Result& result, const std::string& prefix) {
  const SymmetryFinding& symmetry = symmetry_of(result);
  if (const auto& higher = symmetry.higher) {
    return fmt::format("Reprocess the images in {}; or solve these data in it with: {}",
                       with_cell(*higher->group, higher->indexing.cell),
                       command_for(*higher, result, prefix));
  }
  if (!symmetry.subgroups) return step;
  const SubgroupFinding& finding = *symmetry.subgroups;
  if (finding.rival) {
    const PointGroupTrial& rival = finding.trials[*finding.rival];
    const PointGroupTrial& chosen = finding.trials[finding.chosen];
    const PointGroupTrial& lower = rival.domains > chosen.domains ? rival : chosen;
    return fmt::format(
        "Reprocess the images in {}, and see whether the mates of the higher group agree. Refine in both "
        "groups and compare R-free; for the other, run again with {} --try-space-groups none.",
        with_cell(*lower.group, lower.indexing.cell), options_for(*rival.group, rival.indexing));
  }
  if (finding.chosen == 0) return step;
  return fmt::format(
      "Reprocess the images in {}, and keep this job's free flags with --free-from: the data written here "
      "are only expanded, and merging has made the twin perfect. {}",
      with_cell(*result.dataset.data.space_group, result.dataset.data.cell), step);
}

std::vector<std::string> symmetry_warnings_of(const Result& result) {
  const SymmetryFinding& symmetry = symmetry_of(result);
  std::vector<std::string> lines;
  if (symmetry.subgroups && symmetry.subgroups->chosen > 0) {
    lines.push_back(fmt::format(
        "Data merged in the point group of {} are expanded to {}, since {}.",
        symmetry.subgroups->trials.front().group->xhm(), result.dataset.data.space_group->xhm(),
        symmetry.subgroups->sign == SymmetrySign::AskedFor ? "it fits better"
                                                           : text_of_sign(symmetry.subgroups->sign).words));
  }
  if (symmetry.pseudo) lines.push_back(pseudo_symmetry_warning(*symmetry.pseudo));
  return lines;
}

ReportTable point_groups_table(const Result& result) {
  ReportTable table{"Point groups",
                    {"Space group", "Indexing", "Twin domains", "Copies", "Cross-validated LLG", "Search"},
                    "llrrrl"};
  const std::optional<SubgroupFinding>& finding = symmetry_of(result).subgroups;
  if (!finding) return table;
  table.title += fmt::format(", tried since {}", text_of_sign(finding->sign).words);
  for (std::size_t i = 0; i < finding->trials.size(); ++i) {
    const PointGroupTrial& trial = finding->trials[i];
    const std::string outcome = trial.verdict    ? verdict_title(*trial.verdict)
                                : trial.has_room ? "Not searched"
                                                 : "No room";
    table.rows.push_back({trial.group->xhm(), trial.indexing.name(), std::to_string(trial.domains),
                          std::to_string(trial.copies), format_number(trial.llg, 1),
                          outcome + (i == finding->chosen  ? " (chosen)"
                                     : i == finding->rival ? " (rival)"
                                                           : "")});
  }
  return table;
}

}  // namespace sixfold
