#include "queue.hpp"

#include <chrono>
#include <limits>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "connections.hpp"
#include "prefixes.hpp"
#include "refusal.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/service/batch/fields.hpp"

namespace sixfold {
namespace {

constexpr int kApplicationId = 0x36666c64;  // "6fld"
/// Raise it with any change to the table, and bring older files up to date in `prepare`.
constexpr int kSchemaVersion = 1;

constexpr const char* kSchema = R"sql(
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  state TEXT NOT NULL DEFAULT 'queued',
  priority INTEGER NOT NULL,
  key TEXT UNIQUE,
  folder TEXT NOT NULL,
  words TEXT NOT NULL,
  prefix TEXT NOT NULL,
  starts INTEGER NOT NULL DEFAULT 0,
  suspected INTEGER NOT NULL DEFAULT 0,
  cancel_requested INTEGER NOT NULL DEFAULT 0,
  submitted REAL NOT NULL,
  started REAL,
  ended REAL,
  exit_code INTEGER,
  verdict TEXT,
  reason TEXT,
  llg REAL,
  tfz REAL,
  r_free REAL
);
CREATE INDEX by_turn ON jobs (state, priority DESC, id);
CREATE INDEX by_ending ON jobs (ended) WHERE ended IS NOT NULL;
CREATE UNIQUE INDEX by_prefix ON jobs (prefix) WHERE ended IS NULL;
)sql";

void prepare(const Database& database, const std::filesystem::path& file) {
  // With exclusive locking the log needs no shared memory, so the file may be on a network file system.
  database.run_script("PRAGMA locking_mode = EXCLUSIVE");
  if (database.run("SELECT count(*) FROM sqlite_master") == 0) {
    database.run_script(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                    kSchema, kApplicationId, kSchemaVersion));
  }
  if (database.run("PRAGMA application_id") != kApplicationId) {
    throw InputError(file.string() + ": not a sixfold queue; choose another folder with --state");
  }
  if (const std::int64_t version = database.run("PRAGMA user_version"); version != kSchemaVersion) {
    throw InputError(
        fmt::format("{}: the queue has schema version {}, and this release reads {}; use the release that "
                    "wrote it, or another --state",
                    file.string(), version, kSchemaVersion));
  }
  database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256");
}

std::optional<double> now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

JobRecord record_of(const Rows& row) {
  JobRecord record{.id = row.integer("id"),
                   .state = job_state_named(row.text("state")),
                   .submission = {.job = {decode_lines(row.text("words")).at(0), row.text("folder")},
                                  .priority = static_cast<int>(row.integer("priority")),
                                  .key = row.text("key")},
                   .prefix = row.text("prefix"),
                   .starts = static_cast<int>(row.integer("starts")),
                   .suspected = row.integer("suspected") != 0,
                   .cancel_requested = row.integer("cancel_requested") != 0,
                   .submitted = row.number("submitted"),
                   .started = row.number("started"),
                   .ended = row.number("ended")};
  if (!row.number("exit_code")) return record;
  record.outcome = {static_cast<ExitCode>(row.integer("exit_code")),
                    {.verdict = row.text("verdict"),
                     .reason = row.text("reason"),
                     .llg = row.number("llg"),
                     .tfz = row.number("tfz"),
                     .r_free = row.number("r_free")}};
  return record;
}

}  // namespace

Queue::Queue(const std::filesystem::path& file, int most_queued, int history)
    : database_(file), most_queued_(most_queued), history_(history) {
  prepare(database_, file);
  forget_oldest();
}

Queue::Receipt Queue::add(const Submission& submission, const std::string& prefix) {
  const std::scoped_lock lock(mutex_);
  if (std::vector<JobRecord> same = select("WHERE key = ?", {submission.key}); !same.empty()) {
    const JobWords& first = same[0].submission.job;
    if (first.words == submission.job.words && first.folder == submission.job.folder)
      return {std::move(same[0]), false};
    throw Refusal(status::kConflict, fmt::format("job {} has that key, and other arguments", same[0].id));
  }
  if (closed_)
    throw Refusal(status::kUnavailable, "the server is shutting down; submit again when it is back");
  refuse_if_prefix_is_taken(prefix);
  if (database_.run("SELECT count(*) FROM jobs WHERE state = 'queued'") >= most_queued_) {
    throw Refusal(status::kQueueFull,
                  fmt::format("the queue is full, with {} jobs; submit again later", most_queued_));
  }
  const std::int64_t id = database_.run(
      "INSERT INTO jobs (priority, key, folder, words, prefix, submitted) VALUES (?, nullif(?, ''), ?, ?, ?, "
      "?) RETURNING id",
      {std::int64_t{submission.priority}, submission.key, submission.job.folder.string(),
       encode_fields(submission.job.words), prefix, now()});
  ++statistics_.submitted;
  return {get(id)};
}

void Queue::refuse_if_prefix_is_taken(const std::string& prefix) const {
  const auto refuse_if_unfinished = [this](const std::string& condition,
                                           std::initializer_list<SqlValue> values, const std::string& file) {
    if (const std::int64_t rival =
            database_.run("SELECT id FROM jobs WHERE ended IS NULL AND " + condition, values)) {
      throw Refusal(
          status::kConflict,
          fmt::format("job {} is yet to write {}; cancel it, or choose another prefix", rival, file));
    }
  };
  refuse_if_unfinished("prefix = ?", {prefix}, prefix);
  for (const std::string output : output_paths(prefix)) {
    // '0' follows '/', so these are the prefixes that need a folder of that name.
    refuse_if_unfinished("prefix > ? AND prefix < ?", {output + '/', output + '0'}, "in " + output);
  }
  for (const PrefixClash& clash : clashes_of(prefix)) {
    refuse_if_unfinished("prefix = ?", {clash.rival}, clash.file);
    std::error_code absent;
    if (!std::filesystem::is_regular_file(clash.file, absent)) continue;
    const std::vector<JobRecord> writer =
        select("WHERE prefix IN (?, ?) AND started AND exit_code IS NOT NULL ORDER BY ended DESC LIMIT 1",
               {prefix, clash.rival});
    if (writer.empty() || writer[0].prefix == prefix) continue;
    throw Refusal(status::kConflict, fmt::format("{} is an output of job {}; choose another prefix",
                                                 clash.file.string(), writer[0].id));
  }
}

void Queue::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

bool Queue::is_closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

JobRecord Queue::find(std::int64_t id, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::unique_lock lock(mutex_);
  while (true) {
    JobRecord record = get(id);
    // Each waiter holds a connection, and others must still get through.
    const bool may_wait = !released_ && waiters_ < kMostConnections / 2;
    if (record.is_over() || !may_wait || std::chrono::steady_clock::now() >= deadline) return record;
    ++waiters_;
    job_over_.wait_until(lock, deadline);
    --waiters_;
  }
}

void Queue::release_waiters() {
  const std::scoped_lock lock(mutex_);
  released_ = true;
  job_over_.notify_all();
}

std::vector<JobRecord> Queue::list(const JobFilter& filter) const {
  const std::scoped_lock lock(mutex_);
  return select("WHERE id < ? AND ? IN ('', state) ORDER BY id DESC LIMIT ?",
                {filter.before.value_or(std::numeric_limits<std::int64_t>::max()),
                 std::string(filter.state ? name_of(*filter.state) : ""), std::int64_t{filter.limit}});
}

QueueStatistics Queue::statistics() const {
  const std::scoped_lock lock(mutex_);
  QueueStatistics statistics = statistics_;
  for (const JobState state : kJobStates) {
    statistics.in_state[state] = database_.run("SELECT count(*) FROM jobs WHERE state = ?", {name_of(state)});
  }
  return statistics;
}

JobRecord Queue::cancel(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  const JobState state = get(id).state;
  if (state == JobState::Queued) {
    database_.run("UPDATE jobs SET cancel_requested = 1, state = 'cancelled', ended = ? WHERE id = ?",
                  {now(), id});
    note_ending(id);
  } else if (state == JobState::Running) {
    database_.run("UPDATE jobs SET cancel_requested = 1 WHERE id = ?", {id});
  } else if (state != JobState::Cancelled) {
    throw Refusal(status::kConflict, fmt::format("job {} has ended already", id));
  }
  return get(id);
}

std::vector<std::int64_t> Queue::running_to_cancel() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::int64_t> ids;
  for (const JobRecord& record : select("WHERE state = 'running' AND cancel_requested"))
    ids.push_back(record.id);
  return ids;
}

std::optional<JobRecord> Queue::next() const {
  const std::scoped_lock lock(mutex_);
  std::vector<JobRecord> first = select("WHERE state = 'queued' ORDER BY priority DESC, id LIMIT 1");
  return first.empty() ? std::nullopt : std::optional(std::move(first[0]));
}

bool Queue::start(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  return database_.run(
             "UPDATE jobs SET state = 'running', starts = starts + 1, started = ? WHERE id = ? AND state = "
             "'queued' RETURNING id",
             {now(), id}) != 0;
}

void Queue::set_step(std::int64_t id, std::string step) {
  const std::scoped_lock lock(mutex_);
  steps_[id] = std::move(step);
}

void Queue::suspect(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  database_.run("UPDATE jobs SET suspected = 1, starts = starts + 1 WHERE id = ?", {id});
  ++statistics_.suspected;
}

void Queue::finish(std::int64_t id, const JobOutcome& outcome) {
  const std::scoped_lock lock(mutex_);
  const Headline& headline = outcome.headline;
  database_.run(
      "UPDATE jobs SET state = ?, ended = ?, exit_code = ?, verdict = ?, reason = ?, llg = ?, tfz = ?, "
      "r_free = ? WHERE id = ?",
      {name_of(outcome.failed() ? JobState::Failed : JobState::Done), now(),
       std::int64_t{number_of(outcome.exit_code)}, headline.verdict, headline.reason, headline.llg,
       headline.tfz, headline.r_free, id});
  steps_.erase(id);
  ++statistics_.verdicts[headline.verdict];
  if (const JobRecord record = get(id); record.started) {
    ++statistics_.timed;
    statistics_.seconds_queued += *record.started - *record.submitted;
    statistics_.seconds_running += *record.ended - *record.started;
  }
  note_ending(id);
}

void Queue::put_back(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  database_.run(
      "UPDATE jobs SET state = iif(cancel_requested, 'cancelled', 'queued'), ended = iif(cancel_requested, "
      "?, NULL) WHERE id = ?",
      {now(), id});
  steps_.erase(id);
  job_over_.notify_all();
}

std::vector<JobRecord> Queue::select(const std::string& clauses,
                                     std::initializer_list<SqlValue> parameters) const {
  std::vector<JobRecord> records;
  for (Rows rows = database_.query("SELECT * FROM jobs " + clauses, parameters); rows.next();) {
    JobRecord& record = records.emplace_back(record_of(rows));
    if (const auto step = steps_.find(record.id); step != steps_.end()) record.step = step->second;
  }
  return records;
}

JobRecord Queue::get(std::int64_t id) const {
  std::vector<JobRecord> found = select("WHERE id = ?", {id});
  if (found.empty()) throw Refusal(status::kNotFound, fmt::format("there is no job {}", id));
  return std::move(found[0]);
}

void Queue::note_ending(std::int64_t id) {
  job_over_.notify_all();
  // Counting the history takes some milliseconds when it is long.
  if (id % (history_ / 100 + 1) == 0) forget_oldest();
}

void Queue::forget_oldest() {
  database_.run(
      "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended IS NOT NULL ORDER BY ended DESC LIMIT "
      "-1 OFFSET ?)",
      {std::int64_t{history_}});
}

}  // namespace sixfold
