// PREFIX_report.html. It has no script and loads nothing. All text from a result goes through escape_html.
#include <algorithm>

#include <fmt/format.h>

#include "page_style.hpp"
#include "pictures.hpp"
#include "proof_text.hpp"
#include "sixfold/report/html.hpp"
#include "tables.hpp"
#include "wireframe.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kBlobsPictured = 3;

std::string render(const ReportTable& table) {
  if (table.rows.empty()) return "";
  const auto cell = [&](const char* tag, std::size_t column, const std::string& text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, table.alignment[column] == 'r' ? R"( class="r")" : "",
                       escape_html(text));
  };
  std::string html = R"(<div class="table"><table>)";
  if (!table.headings.empty()) {
    html += "<tr>";
    for (std::size_t i = 0; i < table.headings.size(); ++i) html += cell("th", i, table.headings[i]);
    html += "</tr>";
  }
  for (const std::vector<std::string>& row : table.rows) {
    html += "\n<tr>";
    for (std::size_t i = 0; i < row.size(); ++i)
      html += cell(table.headings.empty() && i == 0 ? "th" : "td", i, row[i]);
    html += "</tr>";
  }
  return html + "</table></div>\n";
}

/// Nothing at all if `content` is empty.
std::string enclose(const std::string& before, const std::string& content, const std::string& after) {
  return content.empty() ? "" : before + content + after;
}

std::string titled(const ReportTable& table) {
  return enclose("<div><h3>" + table.title + "</h3>", render(table), "</div>");
}
std::string folded(const std::string& summary, const std::string& content) {
  return enclose("<details><summary>" + summary + "</summary>", content, "</details>");
}
std::string row(const std::string& items) { return enclose(R"(<div class="row">)", items, "</div>\n"); }
std::string note(const std::string& text) { return R"(<p class="note">)" + text + "</p>"; }
std::string figure(const std::string& svg, const std::string& caption = "") {
  return enclose("<figure>", svg, enclose("<figcaption>", caption, "</figcaption>") + "</figure>\n");
}

std::string proof_section(const Result& result, ThreadPool& /*threads*/) {
  const Proof* proof = proof_of(result);
  if (proof == nullptr) return "";
  return note(proof_explanation(*proof)) + row(figure(proof_chart(*proof)) + render(proof_table(result)));
}

std::string null_section(const Result& result, ThreadPool& /*threads*/) {
  return enclose(
      note("The same model, in the same orientation, was also scored in wrong positions. A right "
           "placement stands far above them all. These LLGs come before the last rigid-body fit, so "
           "they may differ from the final LLG."),
      row(figure(null_chart(result.null_distribution)) + render(null_table(result))), "");
}

std::string alternatives_section(const Result& result, ThreadPool& /*threads*/) {
  return enclose(note("A wrong hand or indexing can score well too, so a solution must beat the other "
                      "candidates."),
                 render(alternatives_table(result)), "") +
         titled(point_groups_table(result)) + titled(search_models_table(result));
}

std::string refinement_section(const Result& result, ThreadPool& /*threads*/) {
  if (!result.refined) return "";
  const std::string chart = figure(cycle_chart(result.refined->cycles),
                                   "By the refinement's own scales, which differ a little from the last");
  return row(chart + render(refinement_table(result))) +
         folded("The cycles, as a table", render(cycles_table(result))) +
         row(titled(worst_residues_table(result)) +
             note("Each residue's own density is compared with 2mFo − DFc around its atoms. A low "
                  "correlation marks a wrong rotamer, a loop that has moved, or disorder: look at these "
                  "first."));
}

std::string agreement_section(const Result& result, ThreadPool& /*threads*/) {
  if (!result.fit) return "";
  const std::string chains = enclose("<div>", render(chains_table(result)),
                                     note("The map has the model's own phases, so even a wrong chain "
                                          "correlates with it. Compare the chains with each other.") +
                                         "</div>");
  return enclose(note(result.refined ? "These are of the refined model. The verdict does not rest on them."
                                     : "The model is not refined, so R can be high for a right placement. "
                                       "The verdict does not rest on it."),
                 row(figure(r_chart(best_fit(result)->shells)) + chains),
                 folded("R by shell, as a table", render(shells_table(result))));
}

std::string data_section(const Result& result, ThreadPool& /*threads*/) {
  return row(figure(wilson_chart(result.dataset.observations.statistics.wilson), "Wilson curve") +
             render(data_table(result)));
}

std::string search_section(const Result& result, ThreadPool& /*threads*/) {
  std::string html = render(steps_table(result));
  for (std::size_t i = 0; i < result.steps.size(); ++i) {
    const SearchStep& step = result.steps[i];
    const std::string peaks = row(figure(rotation_chart(step), "Rotation peaks") +
                                  figure(translation_chart(step), "Translation peaks")) +
                              folded("The top peaks, as tables", titled(rotation_peaks_table(step)) +
                                                                     titled(translation_peaks_table(step)));
    html += i == 0 ? peaks : folded(fmt::format("Peaks of step {}", i + 1), peaks);
  }
  return html;
}

std::string packing_section(const Result& result, ThreadPool& threads) {
  std::array<std::string, 3> views;
  threads.for_each(views.size(), [&](std::size_t axis) {
    views[axis] = figure(packing_picture(result, axis), fmt::format("Along <i>{}</i>", "abc"[axis]));
  });
  return enclose(note("One layer of the crystal: the placed chains in strong colours, and their symmetry "
                      "mates in pale ones."),
                 row(views[0] + views[1] + views[2]), "");
}

std::string both_maps_at(const Result& result, const gemmi::Position& centre) {
  const BlobPictures pictures = blob_pictures(result, centre);
  return row(figure(pictures.difference,
                    fmt::format("mFo − DFc at +{0} rms (green) and −{0} rms (red)", kDifferenceContour)) +
             figure(pictures.weighted, fmt::format("2mFo − DFc at {} rms", kWeightedContour)));
}

std::string describe_blob(const Result& result, std::size_t i) {
  const MapFeature& blob = best_fit(result)->blobs[i];
  return fmt::format("<h3>Blob {}: {:.0f} Å³, {:.1f} Å from {}</h3>", i + 1, blob.volume, blob.distance,
                     escape_html(blob.nearest_residue)) +
         both_maps_at(result, blob.position);
}

/// For want of a blob.
std::string describe_middle(const Result& result) {
  const std::vector<Site> sites = list_sites(*best_model(result), result.dataset.data.cell);
  if (sites.empty() || best_fit(result)->weighted_map.values.empty()) return "";
  const Site& middle = sites[sites.size() / 2];
  return fmt::format("<h3>The model at {}</h3>", escape_html(residue_name(middle))) +
         both_maps_at(result, middle.atom->pos);
}

std::string density_section(const Result& result, ThreadPool& threads) {
  if (!result.fit || !result.model) return "";
  std::vector<std::string> blobs(std::min(best_fit(result)->blobs.size(), kBlobsPictured));
  threads.for_each(blobs.size(), [&](std::size_t i) { blobs[i] = describe_blob(result, i); });
  std::string html = render(blobs_table(result));
  for (const std::string& blob : blobs) html += blob;
  html = html.empty() ? "<p>The difference map has no blob worth a look.</p>" + describe_middle(result)
                      : note(
                            "Density that the model lacks: a ligand, an ion, water, or a part that is "
                            "missing or has moved.") +
                            html;
  html += titled(anomalous_table(result));
  html += note("To open it in Coot: <code>coot --script PREFIX_coot.py</code>, which lies beside this page.");
  if (result.verdict == Verdict::Solved || result.verdict == Verdict::Partial) return html;
  return note("The placement is not trusted, so its maps may show nothing real.") +
         folded("Show them anyway", html);
}

std::string details_section(const Result& result, ThreadPool& /*threads*/) {
  return row(titled(solution_table(result)) + titled(inputs_table(result))) + titled(copies_table(result));
}

struct Section {
  const char* id;
  const char* title;
  std::string (*render)(const Result&, ThreadPool&);
};
constexpr std::array kSections{
    Section{"proof", "Proof by cross-validation", proof_section},
    Section{"null", "Fit against its null", null_section},
    Section{"alternatives", "Alternatives", alternatives_section},
    Section{"refinement", "Refinement", refinement_section},
    Section{"agreement", "R by shell and fit by chain", agreement_section},
    Section{"data", "Data", data_section},
    Section{"search", "Search", search_section},
    Section{"packing", "Packing", packing_section},
    Section{"density", "Unexplained density", density_section},
    Section{"details", "Details", details_section},
};

std::string key_figures(const Result& result) {
  if (result.copies.empty() || result.dataset.data.space_group == nullptr) return "";
  std::string html;
  const auto add = [&](const char* label, const std::string& value) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", label, value);
  };
  add("Space group", escape_html(result.dataset.data.space_group->xhm()));
  if (const Indexing& indexing = result.dataset.indexing; !indexing.is_identity())
    add("Reindexed by", escape_html(indexing.name()));
  add("Copies", std::to_string(result.copies.size()));
  add("LLG", format_number(result.llg, 0));
  add("TFZ", format_number(result.tfz, 1));
  if (const ModelFit* fit = best_fit(result)) {
    add(result.refined ? "Refined R-work" : "R-work", format_number(fit->r_work, 3));
    add(result.refined ? "Refined R-free" : "R-free", format_number(fit->r_free, 3));
    if (fit->twin) {
      add("Twin fraction", format_number(fit->twin->domains.front().fraction, 2));
      add("Twinned R-free", format_number(fit->twin->r_free, 3));
    }
    if (result.verdict == Verdict::Solved && !fit->blobs.empty())
      add("Top blob", fmt::format(R"(<a href="#density">{:.0f} Å³</a>)", fit->blobs.front().volume));
  }
  return R"(<dl class="figures">)" + html + "</dl>";
}

std::string header(const Result& result) {
  std::string items;
  for (const std::string& warning : warnings_of(result)) items += "<li>" + escape_html(warning) + "</li>";
  return fmt::format(R"(<header class="{}"><h1>{}</h1><p class="reason">{}</p>{}{}{}</header>)",
                     name_of(result.verdict), verdict_title(result.verdict), escape_html(reason_of(result)),
                     enclose("<p><b>Next step:</b> ", escape_html(next_step_of(result)), "</p>"),
                     key_figures(result),
                     enclose(R"(<ul class="warnings" aria-label="Warnings">)", items, "</ul>"));
}

std::string head(const Result& result) {
  const auto data = std::ranges::find(result.remarks.inputs, "data", &InputSummary::role);
  return fmt::format(R"(<head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{}{} · sixfold</title>
<style>{}</style></head>)",
                     verdict_title(result.verdict),
                     data == result.remarks.inputs.end() ? "" : ": " + escape_html(data->name), kPageStyle);
}

}  // namespace

void write_page(const Result& result, StagedFile& file, ThreadPool& threads) {
  std::array<std::string, kSections.size()> contents;
  threads.for_each(contents.size(),
                   [&](std::size_t i) { contents[i] = kSections[i].render(result, threads); });
  std::string links;
  std::string sections;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (contents[i].empty()) continue;
    links += fmt::format(R"(<a href="#{}">{}</a>)", kSections[i].id, kSections[i].title);
    sections += fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", kSections[i].id,
                            kSections[i].title, contents[i]);
  }
  file.write(fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n{}\n<body>\n{}\n{}\n<main>{}</main>\n"
      "<footer>Written by sixfold {}.</footer>\n</body></html>\n",
      head(result), header(result), enclose("<nav>", links, "</nav>"), sections, kProgramVersion));
}

}  // namespace sixfold
