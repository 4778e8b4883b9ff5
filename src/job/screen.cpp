#include "sixfold/job/screen.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include "conduct.hpp"
#include "present.hpp"
#include "sixfold/compute/job_cards.hpp"
#include "sixfold/mr/rigid_body/job_sizes.hpp"
#include "sixfold/mr/search/search.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr double kRankingResolution = 2.3;
/// That of a fair homologue.
constexpr ExpectedError kUnknownError{0.9, 0.6};
/// While one model is on a card, others are being read and transformed.
constexpr std::size_t kModelsPerCard = 4;
/// A whole search is run with each model whose LLG is at least this share of the best, until one is solved.
constexpr double kShareOfAContender = 0.8;
constexpr std::size_t kMostContenders = 2;
constexpr std::size_t kRowsShown = 10;

struct Entry {
  fs::path file;
  std::optional<ModelScore> score;
  int residues = 0;
  std::string note;  ///< Why there is no score.
  bool out_of_time = false;
};

std::vector<fs::path> list_library(const fs::path& library) {
  std::error_code error;
  std::vector<fs::path> files;
  for (fs::directory_iterator item(library, error); !error && item != fs::directory_iterator();
       item.increment(error)) {
    std::error_code ignored;
    if (!item->is_directory(ignored) && !item->path().filename().string().starts_with('.'))
      files.push_back(item->path());
  }
  std::ranges::sort(files);
  return files;
}

void score_library_model(const JobContext& job, const Crystal& crystal, double d_min, Entry& entry) {
  const ModelFile file = read_model(entry.file);
  std::vector<std::string> notes;
  Bodies bodies;
  bodies.add(make_body(*file.structure, file.name, AtomChoice::Polymer, notes), Splitting::None,
             kUnknownError);
  entry.residues = bodies[0].residues;
  if (solvent_share(bodies[0].mass, crystal.asu_volume()) < kLeastLikelySolvent / 2)
    throw InputError("too large for the cell");
  if (bodies.refinement_resolution(d_min, {}) > d_min)
    throw InputError("too large to screen: use `sixfold mr`");
  const Contents contents =
      estimate_contents({{0, {}, estimate_rms(bodies[0], 1)}}, bodies, {}, {}, crystal.asu_volume());
  bodies.set_transforms(d_min, job.request.transform);
  bodies.load(0, job.hardware, nullptr);
  const Monitor quiet{{}, {}, {}, job.monitor.cancel};
  Hardware own = job.hardware.for_job();
  Scheduler scheduler(
      own, JobKind::MolecularReplacement,
      [&](const Device& device) {
        return job_sizes(std::array{&crystal}, bodies, JobKind::MolecularReplacement, device);
      },
      quiet);
  entry.score = score_model(Scorer(crystal, bodies, job.hardware, scheduler, contents.asu_mass), contents);
  if (!entry.score) throw InputError("no placement of it packs in the cell");
}

std::vector<Entry> rank_models(const JobContext& job, const Crystal& crystal, double d_min,
                               const std::vector<fs::path>& files) {
  std::vector<Entry> entries(files.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> any_ranked = false;
  std::size_t done = 0;
  std::mutex progress_mutex;
  const std::optional<Scheduler::Clock::time_point> deadline = deadline_of(job);
  const std::size_t workers =
      std::min<std::size_t>(kModelsPerCard * job.hardware.cards().size(), job.hardware.threads().size());
  run_side_by_side(workers, [&](std::size_t /*worker*/) {
    for (std::size_t i = next++; i < files.size(); i = next++) {
      job.monitor.check_cancelled();
      entries[i].file = files[i];
      entries[i].out_of_time = any_ranked && deadline && Scheduler::Clock::now() > *deadline;
      try {
        if (entries[i].out_of_time) throw InputError("the time limit was reached");
        score_library_model(job, crystal, d_min, entries[i]);
        any_ranked = true;
      } catch (const InputError& error) {
        entries[i].note = error.what();
        // Result files name inputs by their base names.
        if (const std::string path = files[i].string(); entries[i].note.starts_with(path)) {
          entries[i].note.replace(0, path.size(), files[i].filename().string());
        }
      }
      const std::lock_guard lock(progress_mutex);
      job.monitor.progress("ranking models", static_cast<double>(++done) / static_cast<double>(files.size()));
    }
  });
  std::ranges::stable_sort(entries, std::greater(),
                           [](const Entry& entry) { return entry.score ? entry.score->llg : -INFINITY; });
  return entries;
}

/// A spreadsheet would run a cell that starts like a formula.
std::string text_cell(const std::string& text) {
  const std::string cell = printable(text);
  return cell.find_first_of("=+-@\" ") == 0 ? "'" + cell : cell;
}

void write_ranking(const Request& request, const Crystal& crystal, const std::vector<Entry>& entries,
                   std::string& shown) {
  std::string table = "rank\tmodel\tllg\ttfz\tspace_group\tresidues\tnote\n";
  shown = fmt::format("{:>4}  {:>8}  {:>5}  {:<12}  {}\n", "rank", "LLG", "TFZ", "space group", "model");
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const std::string name = entry.file.filename().string();
    if (!entry.score) {
      table += fmt::format("\t{}\t\t\t\t\tskipped: {}\n", text_cell(name), printable(entry.note));
      continue;
    }
    const std::string tfz = entry.score->tfz ? fmt::format("{:.1f}", *entry.score->tfz) : "";
    const std::string group = crystal.groups()[entry.score->group]->xhm();
    table += fmt::format("{}\t{}\t{:.1f}\t{}\t{}\t{}\t\n", i + 1, text_cell(name), entry.score->llg, tfz,
                         group, entry.residues);
    if (i < kRowsShown)
      shown += fmt::format("{:>4}  {:>8.1f}  {:>5}  {:<12}  {}\n", i + 1, entry.score->llg, tfz, group,
                           printable(name));
  }
  if (!request.prefix.empty()) write_screen_table(request.prefix, {.overwrite = request.overwrite}, table);
}

/// `result` holds the prepared data, and receives the best search's answer.
void search_with_the_best(const JobContext& job, Inputs inputs, std::span<const Entry> ranked,
                          Result& result) {
  const Result prepared = result;
  for (const Entry& entry : ranked.first(std::min(ranked.size(), kMostContenders))) {
    const bool is_first = &entry == ranked.data();
    if (!is_first &&
        (result.verdict == Verdict::Solved || result.time_limit_reached || !entry.score->stands_out ||
         entry.score->llg < kShareOfAContender * ranked.front().score->llg)) {
      break;
    }
    Request request = job.request;
    request.models = {{entry.file}};
    request.models_tried = static_cast<int>(ranked.size());
    request.auto_goes_to_full = false;
    Result tried = prepared;
    inputs.models = {read_listed_model(entry.file, "model", tried)};
    job.monitor.message("searching with " + printable(inputs.models.front().name));
    SearchRoute(request, inputs, tried, job.hardware.threads())
        .run({request, job.hardware, job.monitor, job.record}, inputs,
             inputs.reference ? &*inputs.reference : nullptr, tried);
    tried.route_reason = fmt::format("{} ranked {} of {} models.", inputs.models.front().name,
                                     &entry - ranked.data() + 1, ranked.size());
    const bool cut_short = tried.time_limit_reached;
    if (is_first || tried.verdict < result.verdict) result = std::move(tried);
    if (cut_short) mark_cut_short(result);
  }
}

}  // namespace

ScreenOutcome screen_library(const Request& given, const fs::path& library, Hardware& hardware,
                             const Monitor& monitor) {
  Request request = given;
  request.models.clear();
  const std::vector<fs::path> files = list_library(library);
  std::vector<fs::path> paths = input_paths(request);
  paths.push_back(library);
  paths.insert(paths.end(), files.begin(), files.end());

  ScreenOutcome outcome;
  outcome.best = conduct(request, hardware, monitor, paths, [&](const JobContext& job, Result& result) {
    if (files.empty()) throw InputError(library.string() + ": --library is not a folder with files in it");
    if (!request.fixed.empty())
      throw InputError("screen ranks models with nothing fixed: use --fixed with `sixfold mr`");
    Inputs inputs = read_inputs(request, result);
    job.record.lap("read");
    prepare_data(request, result, hardware.threads());
    const double d_min = std::max(resolution_of(result), kRankingResolution);
    const Crystal crystal(result.data, result.observations, request.try_space_groups, d_min,
                          request.resolution);
    job.record.lap("prepare");
    hardware.cards();
    job.record.lap("wait_for_cards");
    std::vector<Entry> entries = rank_models(job, crystal, d_min, files);
    job.record.lap("rank");
    write_ranking(request, crystal, entries, outcome.table_text);

    const bool cut_short = std::ranges::any_of(entries, &Entry::out_of_time);
    const std::size_t skipped = std::erase_if(entries, [](const Entry& entry) { return !entry.score; });
    if (entries.empty())
      throw InputError(library.string() + ": none of its files is a model that this cell could hold");
    if (skipped > 0)
      result.warnings.push_back(
          fmt::format("{} of the library's files were skipped; the ranking says why.", skipped));
    search_with_the_best(job, std::move(inputs), entries, result);
    if (cut_short) mark_cut_short(result);
  });
  return outcome;
}

}  // namespace sixfold
