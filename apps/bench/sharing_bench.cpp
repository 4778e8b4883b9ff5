// How well cards share a campaign's jobs, and how well unequal cards share one search.
#include <algorithm>
#include <fstream>
#include <numeric>
#include <stdexcept>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "bench.hpp"
#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/service/run_request.hpp"

namespace sixfold::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kCards = 4;

class CampaignBatch {
 public:
  /// The data sets are taken in turn.
  explicit CampaignBatch(const Context& context) : context_(context), jobs_(context.small ? kCards : 120) {
    if (context.campaign.empty()) throw Skip{"it needs --campaign"};
    std::vector<fs::path> data;
    fs::path model;
    for (const fs::path& file : fs::directory_iterator(fs::absolute(context.campaign))) {
      if (file.filename().string().find(".mtz") != std::string::npos) data.push_back(file);
      if (file.filename().string().find(".pdb") != std::string::npos) model = file;
    }
    if (data.empty() || model.empty()) throw Skip{"--campaign must hold MTZ files and a PDB file"};
    std::ranges::sort(data);
    std::ofstream manifest(context.scratch / "jobs.tsv");
    manifest << "id\tdata\tmodel\n";
    for (int job = 0; job < jobs_; ++job)
      manifest << fmt::format("j{}\t{}\t{}\n", job, data[job % data.size()].string(), model.string());
  }

  /// Returns the seconds that the whole command took.
  double run(std::vector<std::string> options) const {
    fs::remove_all(output());
    options.insert(options.begin(),
                   {"batch", context_.scratch / "jobs.tsv", "--command", "validate", "-o", output()});
    return context_.run_program(options);
  }

  /// Of the items of the last run, in per cent.
  double least_part_of_a_card() const {
    std::vector<double> items(kCards);
    for (int job = 0; job < jobs_; ++job) {
      const auto record =
          nlohmann::json::parse(std::ifstream(output() / fmt::format("j{0}/j{0}_run.json", job)));
      for (const nlohmann::json& card : record["cards"])
        items.at(card["index"]) += card["items"].get<double>();
    }
    return 100 * std::ranges::min(items) / std::accumulate(items.begin(), items.end(), 0.0);
  }

 private:
  fs::path output() const { return context_.scratch / "batch"; }

  const Context& context_;
  int jobs_;
};

void time_campaign(Context& context) {
  const CampaignBatch batch(context);
  const std::string cards = std::to_string(kCards);
  if (count_gpus().count > 0 && context.hardware.device != DeviceChoice::Cpu) {
    context.report("on four virtual cards of a GPU", batch.run({"--device", "gpu", "--virtual-cards", cards}),
                   "s");
    context.report("the least part of the work that one of them did", batch.least_part_of_a_card(), "%");
  }
  if (context.hardware.device == DeviceChoice::Gpu) return;
  if (available_threads() < kCards) throw Skip{"the CPU's part needs four cores"};
  // A job brings a thread of its own, so there is one for each card.
  const auto on_cpu_cards = [&](const std::string& count) {
    return batch.run({"--device", "cpu", "--virtual-cards", count, "--threads", count, "--jobs", count});
  };
  const double one = on_cpu_cards("1");
  context.report("on one CPU card of one thread", one, "s");
  context.report("on four such cards", one / on_cpu_cards(cards), "times as fast");
  context.report("the least part of the work that one of them did", batch.least_part_of_a_card(), "%");
}

void time_unequal_cards(Context& context) {
  if (available_threads() < 4) throw Skip{"it needs four cores"};
  std::vector<std::string> words = context.case_words("toxd_bpti", "mr");
  words.insert(words.end(), {"--depth", context.small ? "quick" : "full", "-o", context.scratch / "job"});
  const auto seconds_on = [&](const std::vector<int>& card_threads) {
    return best_time(2, [&] {
      Hardware hardware({.device = DeviceChoice::Cpu,
                         .threads = 4,
                         .virtual_cards = std::vector<std::uint64_t>(card_threads.size()),
                         .card_threads = card_threads});
      if (run_request(parse_job_words(words, {}), hardware).verdict == Verdict::Error)
        throw std::runtime_error("the search failed");
    });
  };
  const double one = seconds_on({4});
  context.report("toxd_bpti --depth full on one card of 4 threads", one, "s");
  context.report("on cards of 1 and 3 threads", seconds_on({1, 3}) / one, "times as long");
  context.report("on cards of 3 and 1 threads", seconds_on({3, 1}) / one, "times as long");
}

const Registration campaign("campaign", "A batch of 120 validations, on one card and on four", time_campaign);
const Registration unequal("unequal", "A long search on two CPU cards of unequal speed", time_unequal_cards);

}  // namespace
}  // namespace sixfold::bench
