#include "summary.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sixfold/report/atomic_file.hpp"
#include "sixfold/service/batch/table_page.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kBlobsListed = 200;
constexpr std::size_t kBlobsOfOneJob = 5;

const Headline& headline_of(const BatchJob& job) {
  static const Headline pending{.verdict = "pending"};
  return job.outcome ? job.outcome->headline : pending;
}

struct RankedBlob {
  const BatchJob* job;
  const BlobSummary* blob;
};

/// Only a solved job's: the difference map of a wrong or partial model is full of strong blobs.
std::vector<RankedBlob> rank_blobs(std::span<const BatchJob> jobs) {
  std::vector<RankedBlob> ranked;
  for (const BatchJob& job : jobs) {
    if (headline_of(job).verdict != "solved") continue;
    for (const BlobSummary& blob : job.outcome->headline.blobs | std::views::take(kBlobsOfOneJob))
      ranked.push_back({&job, &blob});
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const RankedBlob& entry) { return entry.blob->score; });
  return ranked;
}

std::vector<TableCell> job_row(const BatchJob& job, std::optional<double> blob_rank) {
  const Headline& headline = headline_of(job);
  const auto count = [&](std::size_t number) {
    return number_cell(job.outcome && !job.outcome->failed() ? std::optional<double>(number) : std::nullopt);
  };
  const auto of_blob = [&](double BlobSummary::* figure) {
    return number_cell(blob_rank ? std::optional(headline.blobs.front().*figure) : std::nullopt, 1);
  };
  return {id_cell(job),
          {.text = headline.verdict, .is_verdict = true},
          {headline.route},
          {headline.space_group},
          count(headline.copies),
          number_cell(headline.llg, 1),
          number_cell(headline.tfz, 1),
          number_cell(headline.r_work, 4),
          number_cell(headline.r_free, 4),
          number_cell(blob_rank),
          of_blob(&BlobSummary::score),
          of_blob(&BlobSummary::height),
          {blob_rank ? headline.blobs.front().nearest_residue : ""},
          count(headline.warnings),
          {headline.reason},
          number_cell(headline.refined_r_work, 4),
          number_cell(headline.refined_r_free, 4)};
}

TextTable job_table(std::span<const BatchJob> jobs, const std::vector<RankedBlob>& blobs) {
  std::map<const BatchJob*, double> ranks;
  for (const RankedBlob& entry : blobs) ranks.emplace(entry.job, ranks.size() + 1);
  TextTable table{.header = {"id", "verdict", "route", "space_group", "copies", "llg", "tfz", "r_work",
                             "r_free", "blob_rank", "blob_score", "blob_height", "blob_near", "warnings",
                             "reason", "refined_r_work", "refined_r_free"}};
  for (const BatchJob& job : jobs) {
    const auto rank = ranks.find(&job);
    table.rows.push_back(job_row(job, rank == ranks.end() ? std::nullopt : std::optional(rank->second)));
  }
  return table;
}

TextTable blob_table(const std::vector<RankedBlob>& blobs) {
  TextTable table{.header = {"rank", "id", "score", "height (rms)", "volume (Å³)", "near", "position (Å)"}};
  for (std::size_t i = 0; i < std::min(blobs.size(), kBlobsListed); ++i) {
    const BlobSummary& blob = *blobs[i].blob;
    table.rows.push_back({number_cell(i + 1),
                          id_cell(*blobs[i].job),
                          number_cell(blob.score, 1),
                          number_cell(blob.height, 1),
                          number_cell(blob.volume, 1),
                          {blob.nearest_residue},
                          {fmt::format("{:.1f}", fmt::join(blob.position, ", "))}});
  }
  return table;
}

}  // namespace

TableCell id_cell(const BatchJob& job) {
  std::error_code error;
  const bool has_report =
      job.outcome && std::filesystem::exists(job.files.prefix.native() + "_report.html", error);
  return {.text = job.id, .link = has_report ? fmt::format("{0}/{0}_report.html", url_segment(job.id)) : ""};
}

BatchResult tally(std::span<const BatchJob> jobs) {
  BatchResult result;
  std::vector<std::string> counts;
  for (const std::string_view verdict :
       {"solved", "partial", "uncertain", "no_solution", "error", "pending"}) {
    const auto count =
        std::ranges::count_if(jobs, [&](const BatchJob& job) { return headline_of(job).verdict == verdict; });
    if (count > 0) counts.push_back(fmt::format("{} {}", count, verdict));
  }
  result.tally =
      fmt::format("{} job{}: {}", jobs.size(), jobs.size() == 1 ? "" : "s", fmt::join(counts, ", "));
  using enum ExitCode;
  for (const ExitCode code : {Open, NoSolution, BadInput, OutOfResources, Internal}) {
    const auto has_code = [&](const BatchJob& job) {
      return (job.outcome ? job.outcome->exit_code : OutOfResources) == code;
    };
    if (std::ranges::any_of(jobs, has_code)) result.exit_code = code;
  }
  return result;
}

void check_summary(const std::filesystem::path& output, const Protection& protection) {
  for (const char* suffix : {".tsv", ".html"}) check_replaceable(output / "summary", suffix, protection);
}

void write_summary(std::span<const BatchJob> jobs, const std::filesystem::path& output,
                   const Protection& protection, bool has_campaign_page) {
  check_summary(output, protection);
  const std::vector<RankedBlob> blobs = rank_blobs(jobs);
  const TextTable table = job_table(jobs, blobs);
  const std::string body = fmt::format(
      "<p>{}. Click a heading to sort, or an id for its report. <a href=\"#blobs\">Strongest "
      "blobs</a>{}</p>\n{}"
      "<h2 id=\"blobs\">Strongest blobs</h2>\n"
      "<p>Unexplained density in the solved jobs, ranked by its sum over the blob.</p>\n{}",
      tally(jobs).tally,
      has_campaign_page ? " · <a href=\"campaign.html\">The campaign, with pictures</a>" : "",
      html_table(table), blobs.empty() ? "<p>None.</p>\n" : html_table(blob_table(blobs)));
  write_file_atomically(output / "summary.html", html_page("sixfold batch", body));
  write_file_atomically(output / "summary.tsv", tab_separated(table));
}

}  // namespace sixfold
