// All text from a job goes through escape_html.
#include "campaign_page.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "../summary.hpp"
#include "page_assets.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/html.hpp"
#include "sixfold/service/batch/table_page.hpp"
#include "survey.hpp"

namespace sixfold::campaign {
namespace {

constexpr std::size_t kUnusualSitesShown = 10;
constexpr std::size_t kOtherSitesShown = 4;

/// RFC 4648.
std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - i, 3);
    std::uint32_t bits = 0;
    for (std::size_t j = 0; j < 3; ++j)
      bits = bits << 8U | (j < count ? static_cast<std::uint8_t>(bytes[i + j]) : 0U);
    for (std::size_t j = 0; j < 4; ++j) text += j <= count ? kDigits[bits >> (18 - 6 * j) & 63U] : '=';
  }
  return text;
}

std::string image_of(const Sighting& sighting) {
  if (sighting.image.empty()) return "";
  return fmt::format(R"(<img alt="Difference density" src="data:image/jpeg;base64,{}">)",
                     base64(sighting.image));
}

std::string caption_of(const Sighting& sighting, const DensitySite& site) {
  std::string figures = sighting.blob != nullptr ? fmt::format("score {:.0f}", sighting.blob->score)
                                                 : fmt::format("excess {:.0f}, no blob", sighting.excess);
  if (site.is_common() && sighting.blob != nullptr)
    figures += fmt::format(", usually {:.0f}", site.usual_blob_score);
  const std::string mark =
      sighting.stands_out ? fmt::format("<b>Stands out: {:.0f}</b><br>", sighting.excess) : "";
  return fmt::format("Site {}, {}<br>{}<small>{}</small>", sighting.site + 1,
                     escape_html(site.nearest_residue), mark, figures);
}

TableCell sightings_cell(const Crystal& crystal, const Survey& survey) {
  if (!crystal.is_ranked) return {crystal.headline().reason};
  TableCell cell{"None"};
  for (const Sighting& sighting : crystal.sightings) {
    cell.markup +=
        fmt::format(R"(<figure data-site="{}">{}<figcaption>{}</figcaption></figure>)", sighting.site + 1,
                    image_of(sighting), caption_of(sighting, survey.sites[sighting.site]));
  }
  return cell;
}

/// The cells that the page and the CSV file share.
std::vector<TableCell> figures_of(const Crystal& crystal, std::size_t place) {
  const Headline& headline = crystal.headline();
  const bool is_refined = headline.refined_r_work.has_value();
  const auto percent = [](std::optional<double> share) {
    return number_cell(share ? std::optional(std::round(1e4 * *share) / 100 + 0.0) : std::nullopt, 2);
  };
  return {number_cell(crystal.is_ranked ? std::optional<double>(place + 1) : std::nullopt),
          id_cell(*crystal.job),
          {.text = headline.verdict, .is_verdict = true},
          number_cell(crystal.excess),
          number_cell(headline.d_min, 2),
          number_cell(is_refined ? headline.refined_r_work : headline.r_work, 4),
          number_cell(is_refined ? headline.refined_r_free : headline.r_free, 4),
          percent(crystal.cell_change),
          percent(crystal.volume_change),
          {headline.space_group}};
}

TextTable page_table(const Survey& survey) {
  TextTable table{.header = {"rank", "id", "verdict", "excess", "resolution (Å)", "R-work", "R-free",
                             "cell change (%)", "volume change (%)", "space group", "top blobs"}};
  for (const Crystal& crystal : survey.crystals)
    table.rows.emplace_back(figures_of(crystal, table.rows.size()))
        .push_back(sightings_cell(crystal, survey));
  return table;
}

constexpr std::array kSightingColumns{"site", "excess", "score", "height", "near", "x", "y", "z"};

std::array<TableCell, kSightingColumns.size()> cells_of(const Sighting& sighting, const Crystal& crystal) {
  const auto of_blob = [&](double BlobSummary::* figure) {
    return number_cell(sighting.blob != nullptr ? std::optional(sighting.blob->*figure) : std::nullopt, 1);
  };
  return {number_cell(sighting.site + 1),
          number_cell(crystal.excess ? std::optional(sighting.excess) : std::nullopt),
          of_blob(&BlobSummary::score),
          of_blob(&BlobSummary::height),
          {sighting.nearest_residue},
          number_cell(sighting.position.x, 2),
          number_cell(sighting.position.y, 2),
          number_cell(sighting.position.z, 2)};
}

TextTable csv_table(const Survey& survey) {
  TextTable table{.header = {"rank", "id", "verdict", "excess", "resolution", "r_work", "r_free",
                             "cell_change", "volume_change", "space_group", "stands_out", "a", "b", "c",
                             "alpha", "beta", "gamma"}};
  for (std::size_t i = 1; i <= kMostSightings; ++i)
    for (const char* column : kSightingColumns) table.header.push_back(fmt::format("blob{}_{}", i, column));
  table.header.emplace_back("reason");
  for (const Crystal& crystal : survey.crystals) {
    std::vector<TableCell> row = figures_of(crystal, table.rows.size());
    row.push_back({!crystal.excess ? "" : crystal.stands_out() ? "yes" : "no"});
    for (std::size_t i = 0; i < 6 && crystal.headline().cell; ++i)
      row.push_back(number_cell((*crystal.headline().cell)[i], 3));
    for (const Sighting& sighting : crystal.sightings)
      std::ranges::copy(cells_of(sighting, crystal), std::back_inserter(row));
    row.resize(table.header.size());
    row.back().text = crystal.headline().reason;
    table.rows.push_back(std::move(row));
  }
  return table;
}

/// With the picture of the first crystal that has one there.
std::string site_card(const Survey& survey, std::size_t number) {
  const DensitySite& site = survey.sites[number];
  std::string image;
  for (const Crystal& crystal : survey.crystals) {
    const auto sighting = std::ranges::find(crystal.sightings, number, &Sighting::site);
    if (image.empty() && sighting != crystal.sightings.end()) image = image_of(*sighting);
  }
  std::string standing = site.is_common() ? "Common to most" : "None stands out";
  if (site.standing_out > 0)
    standing = fmt::format("<b>{} stand{} out</b>", site.standing_out, site.standing_out == 1 ? "s" : "");
  return fmt::format(R"(<button class="site" value="{0}">{1}Site {0}, {2}<br>{3}<br>)"
                     "<small>A blob in {4} of {5}<br>{6:.1f}, {7:.1f}, {8:.1f}</small></button>\n",
                     number + 1, image, escape_html(site.nearest_residue), standing, site.with_blob,
                     site.crystals, site.position.x, site.position.y, site.position.z);
}

std::string sites_section(const Survey& survey) {
  std::string cards;
  std::array room{kOtherSitesShown, kUnusualSitesShown};
  for (std::size_t i = 0; i < survey.sites.size(); ++i) {
    std::size_t& left = room[survey.sites[i].standing_out > 0 ? 1 : 0];
    if (left == 0) continue;
    --left;
    cards += site_card(survey, i);
  }
  if (cards.empty()) return "";
  return R"(<h2>Sites</h2>
<p class="note">Where crystals stand out, and then where most have a blob, which is likely a fault of the model.
Click one to see its crystals.</p>
<div class="sites">)" +
         cards + "</div>\n";
}

std::string filter_form(const Survey& survey) {
  std::string sites;
  for (std::size_t i = 0; i < survey.sites.size(); ++i)
    sites += fmt::format(R"(<option value="{0}">{0}, {1}</option>)", i + 1,
                         escape_html(survey.sites[i].nearest_residue));
  std::set<std::string> seen;
  std::string verdicts;
  for (const Crystal& crystal : survey.crystals) {
    if (const std::string& verdict = crystal.headline().verdict; seen.insert(verdict).second)
      verdicts += fmt::format("<option>{}</option>", escape_html(verdict));
  }
  return fmt::format(R"(<form autocomplete="off">
<input name="words" type="search" placeholder="Filter by id or residue" aria-label="Filter by id or residue">
<label>Site <select name="site"><option value="">any</option>{}</select></label>
<label>Verdict <select name="verdict"><option value="">any</option>{}</select></label>
<label>R-free ≤ <input name="r_free" type="number" min="0" step="0.01"></label>
<label>Resolution ≤ <input name="resolution" type="number" min="0" step="0.1"></label>
<label><input name="unusual" type="checkbox"> Stands out</label>
<output name="count"></output>
</form>
)",
                     sites, verdicts);
}

std::string opening(const Survey& survey, std::span<const BatchJob> jobs) {
  const auto compared =
      std::ranges::count_if(survey.crystals, [](const Crystal& one) { return one.excess.has_value(); });
  const auto unusual = std::ranges::count_if(survey.crystals, &Crystal::stands_out);
  const std::string finding =
      compared == 0 ? "No three solved crystals share a frame, so they are ranked by their strongest blobs."
                    : fmt::format("<b>{} of the {} compared stand{} out.</b>", unusual, compared,
                                  unusual == 1 ? "s" : "");
  return fmt::format(
      "<p>{}. {} <a href=\"campaign.csv\">The table as CSV</a> · <a href=\"summary.html\">Every job's "
      "figures</a></p>\n",
      tally(jobs).tally, finding);
}

std::string page_of(const Survey& survey, std::span<const BatchJob> jobs) {
  constexpr const char* kKey = R"(<h2>Crystals</h2>
<p class="note">Excess is the density at a crystal's best site that the other crystals lack, in standard
deviations × Å³. A blob's score sums mFo − DFc, in rms × Å³; the pictures show that map at +3 rms (green) and
−3 rms (red). Click a heading to sort, or an id for its report.</p>
)";
  return html_page("sixfold campaign",
                   opening(survey, jobs) + sites_section(survey) + kKey + filter_form(survey) +
                       html_table(page_table(survey)) + std::string(kFilter),
                   0, kHead);
}

constexpr std::array kPageSuffixes{".html", ".csv"};

}  // namespace
}  // namespace sixfold::campaign

namespace sixfold {

bool write_campaign_page(std::span<const BatchJob> jobs, const std::filesystem::path& output,
                         const Protection& protection, int threads, const Monitor& monitor) {
  try {
    for (const char* suffix : campaign::kPageSuffixes)
      check_replaceable(output / "campaign", suffix, protection);
    ThreadPool pool(threads > 0 ? threads : available_threads());
    const campaign::Survey survey = campaign::survey_of(jobs, pool, monitor);
    write_file_atomically(output / "campaign.csv", comma_separated(campaign::csv_table(survey)));
    write_file_atomically(output / "campaign.html", campaign::page_of(survey, jobs));
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const ResourceError&) {
    throw;
  } catch (const std::runtime_error& error) {
    monitor.warning(fmt::format("There is no campaign page: {}", error.what()));
    return false;
  }
}

void remove_campaign_page(const std::filesystem::path& output,
                          const std::vector<std::filesystem::path>& inputs) {
  for (const char* suffix : campaign::kPageSuffixes) {
    try {
      if (check_replaceable(output / "campaign", suffix, {inputs}) == Owner::Sixfold)
        std::filesystem::remove((output / "campaign") += suffix);
    } catch (const InputError&) {
      continue;  // It is the user's, which write_campaign_page will say.
    }
  }
}

}  // namespace sixfold
