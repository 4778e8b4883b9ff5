#include "sixfold/service/batch/supervisor.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "channel.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/service/batch/card_rests.hpp"

namespace sixfold {
namespace {

using Kind = JobEvent::Kind;

constexpr int kMostFailedStarts = 3;

JobExit describe_death(int status) {
  if (!WIFSIGNALED(status)) return {ExitCode::Internal, fmt::format("exit status {}", WEXITSTATUS(status))};
  if (WTERMSIG(status) == SIGKILL) return {ExitCode::OutOfResources, "killed, perhaps for lack of memory"};
  return {ExitCode::Internal, fmt::format("signal {}, {}", WTERMSIG(status), strsignal(WTERMSIG(status)))};
}

class WorkerProcess {
 public:
  explicit WorkerProcess(const std::vector<std::string>& command) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw ResourceError("cannot start a worker: " + last_error());
    }
    channel = Channel(Descriptor(ends[0]));
    const Descriptor theirs(ends[1]);
    pid_ = spawn(command, {.input = theirs.number(), .shielded = true});
  }
  ~WorkerProcess() {
    if (pid_ != 0) end();
  }
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  void kill() const { ::kill(pid_, SIGKILL); }
  int end() {
    kill();
    return reap(std::exchange(pid_, 0));
  }

  Channel channel{Descriptor()};
  bool ready = false;
  bool spoilt = false;  ///< It gets no more jobs, and is replaced when those that it has are over.
  bool killed_by_us = false;
  std::string loss;  ///< Of a context, if that is why it was killed.
  std::vector<int> resting_cards;
  std::set<int> cards;

 private:
  int pid_ = 0;
};

struct Job {
  std::string key;
  JobWords words;
  bool suspected = false;
  bool running = false;
  std::optional<Stopwatch> since_cancel;
};

}  // namespace

class Supervisor::State {
 public:
  explicit State(WorkerOptions options)
      : options_(std::move(options)),
        rests_(options_.first_rest_seconds),
        status_{options_.jobs},
        alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!alarm_) throw ResourceError("cannot start a worker: " + last_error());
  }

  std::string warm_up() {
    while (!worker_ || !worker_->ready) {
      if (!worker_) start_worker();
      receive();
    }
    publish_status();
    return device_;
  }

  bool has_room() const {
    return std::ssize(jobs_) < status_.jobs && std::ranges::none_of(jobs_, &Job::suspected);
  }
  bool idle() const { return jobs_.empty() && events_.empty(); }
  void add(Job job) { jobs_.push_back(std::move(job)); }

  void cancel(const std::string& key) {
    const auto job = std::ranges::find(jobs_, key, &Job::key);
    if (job == jobs_.end() || job->since_cancel) return;
    if (job->running) {
      job->since_cancel.emplace();
      worker_->channel.send({"cancel", key});
    } else {
      finish(job, {.kind = Kind::Cancelled});
    }
  }

  std::vector<JobEvent> wait(double seconds) {
    dispatch();
    kill_if_stuck();
    std::array<pollfd, 2> watched{
        {{alarm_.number(), POLLIN, 0}, {worker_ ? worker_->channel.descriptor() : -1, POLLIN, 0}}};
    poll(watched.data(), watched.size(), events_.empty() ? static_cast<int>(1000 * seconds) : 0);
    eventfd_t wakings = 0;
    if (watched[0].revents != 0) eventfd_read(alarm_.number(), &wakings);
    if (watched[1].revents != 0) receive();
    publish_status();
    return std::exchange(events_, {});
  }

  void wake() const { eventfd_write(alarm_.number(), 1); }

  WorkerStatus status() const {
    const std::lock_guard lock(published_mutex_);
    return published_;
  }

 private:
  using Place = std::list<Job>::iterator;

  void publish_status() {
    status_.resting_cards = rests_.resting(clock_.seconds());
    // A worker uses them all the same if its work has nowhere else to go.
    if (worker_)
      std::erase_if(status_.resting_cards, [this](int card) { return worker_->cards.contains(card); });
    const std::lock_guard lock(published_mutex_);
    published_ = status_;
  }

  void start_worker() {
    std::vector<std::string> command = options_.command;
    const std::vector<int> resting = rests_.resting(clock_.seconds());
    if (!status_.contexts_lost.empty())
      command.push_back(
          fmt::format("--lost-cards={}", fmt::join(std::views::keys(status_.contexts_lost), ",")));
    if (!resting.empty()) command.push_back(fmt::format("--resting-cards={}", fmt::join(resting, ",")));
    worker_.emplace(command).resting_cards = resting;
  }

  void dispatch() {
    if (worker_ && worker_->resting_cards != rests_.resting(clock_.seconds())) worker_->spoilt = true;
    if (worker_ && worker_->spoilt && std::ranges::none_of(jobs_, &Job::running)) worker_.reset();
    if (jobs_.empty()) return;
    if (!worker_) start_worker();
    if (!worker_->ready || worker_->spoilt) return;
    for (Job& job : jobs_) {
      if (job.running) continue;
      const auto excludes = [&](const Job& other) {
        return other.running && (other.suspected || job.suspected);
      };
      if (std::ranges::any_of(jobs_, excludes)) return;
      Fields message{"run", job.key, job.words.folder.string()};
      message.insert(message.end(), job.words.words.begin(), job.words.words.end());
      worker_->channel.send(message);
      job.running = true;
    }
  }

  /// What the worker had already said is still read, so a job that has just ended is not run again.
  void kill_if_stuck() {
    const auto stuck = [this](const Job& job) {
      return job.since_cancel && job.since_cancel->seconds() > options_.cancel_seconds;
    };
    if (std::ranges::none_of(jobs_, stuck)) return;
    worker_->killed_by_us = true;
    worker_->kill();
  }

  void receive() {
    const auto messages = worker_->channel.receive();
    if (!messages) return mourn_worker();
    for (const Fields& message : *messages) {
      if (!worker_->ready) {
        take_greeting(message);
      } else if (message.at(0) == "lost") {
        take_loss(parse_field<int>(message.at(1)).value_or(0), message.at(2));
      } else {
        take_report(message);
      }
    }
  }

  void take_greeting(const Fields& message) {
    if (message.at(0) == "unable") {
      if (parse_exit_code(message.at(1)) == ExitCode::BadInput) throw InputError(message.at(2));
      throw ResourceError(message.at(2));
    }
    if (message.at(1) != kWorkerProtocol) {
      throw ResourceError(options_.command[0] + " has been replaced by another release; start again");
    }
    worker_->ready = true;
    failed_starts_ = 0;
    status_.replaced += device_.empty() ? 0 : 1;
    if (options_.jobs == 0) status_.jobs = parse_field<int>(message.at(3)).value_or(1);
    for (std::size_t i = 4; i < message.size(); ++i)
      worker_->cards.insert(parse_field<int>(message[i]).value_or(0));
    rest_missing_cards();
    if (std::exchange(device_, message.at(2)) != message[2]) {
      events_.push_back({.kind = Kind::Device, .text = device_});
    }
  }

  /// Or a worker that started without them would never be asked to try them again.
  void rest_missing_cards() {
    const double now = clock_.seconds();
    for (const int card : known_cards_) {
      if (worker_->cards.contains(card) || std::ranges::count(worker_->resting_cards, card) > 0) continue;
      report_card(fmt::format("card {} did not start again", card), rests_.note_failed_start(card, now));
      worker_->resting_cards.insert(std::ranges::upper_bound(worker_->resting_cards, card), card);
    }
    known_cards_.insert(worker_->cards.begin(), worker_->cards.end());
  }

  void take_loss(int card, const std::string& what) {
    ++status_.contexts_lost[card];
    worker_->spoilt = true;
    report_card(fmt::format("card {} lost its context ({}); the worker is being replaced", card, what),
                rests_.note_loss(card, clock_.seconds()));
    if (std::ranges::any_of(jobs_, [](const Job& job) { return job.running && job.suspected; })) return;
    worker_->loss = fmt::format("card {} lost its context", card);
    worker_->kill();
  }

  void report_card(std::string text, double rest_seconds) {
    if (rest_seconds > 0) text += fmt::format("; the card rests for {:g} s", rest_seconds);
    events_.push_back({.kind = Kind::CardFailed, .text = std::move(text)});
  }

  void take_report(const Fields& message) {
    const auto job = std::ranges::find(jobs_, message.at(1), &Job::key);
    if (job == jobs_.end()) return;
    if (message[0] == "progress") {
      const int percent = parse_field<int>(message.at(3)).value_or(0);
      events_.push_back({.kind = Kind::Progress, .key = job->key, .text = message[2], .percent = percent});
    } else if (message[0] == "warning") {
      events_.push_back({.kind = Kind::Warning, .key = job->key, .text = message.at(2)});
    } else if (message[0] == "cancelled") {
      finish(job, {.kind = Kind::Cancelled});
    } else {
      take_exit(job, {parse_exit_code(message.at(2)), message.at(3)});
    }
  }

  void take_exit(Place job, JobExit ending) {
    const bool doubtful = !ending.failure.empty() && ending.code != ExitCode::BadInput;
    worker_->spoilt = worker_->spoilt || doubtful;
    if (doubtful && !job->suspected && !job->since_cancel) {
      suspect(*job, ending.failure);
    } else {
      finish(job, {.kind = Kind::Ended, .exit = std::move(ending)});
    }
  }

  void mourn_worker() {
    const bool was_ready = worker_->ready;
    const bool killed_by_us = worker_->killed_by_us;
    const std::string loss = worker_->loss;
    const JobExit death = describe_death(worker_->end());
    worker_.reset();
    if (!was_ready && ++failed_starts_ >= kMostFailedStarts) {
      throw ResourceError(fmt::format("the worker process dies as it starts ({})", death.failure));
    }
    for (auto next = jobs_.begin(); next != jobs_.end();) {
      const auto job = next++;
      if (!job->running) continue;
      if (job->since_cancel) {
        finish(job, {.kind = Kind::Cancelled});
      } else if (killed_by_us) {
        job->running = false;
      } else if (!loss.empty()) {
        suspect(*job, loss);
      } else if (job->suspected) {
        const std::string reason = fmt::format("the job killed its worker twice ({})", death.failure);
        finish(job, {.kind = Kind::Ended, .exit = {death.code, reason}});
      } else {
        suspect(*job, fmt::format("its worker died ({})", death.failure));
      }
    }
  }

  void suspect(Job& job, const std::string& why) {
    job.suspected = true;
    job.running = false;
    events_.push_back({.kind = Kind::Suspected, .key = job.key, .text = why});
  }

  void finish(Place job, JobEvent event) {
    event.key = std::move(job->key);
    events_.push_back(std::move(event));
    jobs_.erase(job);
  }

  WorkerOptions options_;
  Stopwatch clock_;
  CardRests rests_;
  std::set<int> known_cards_;
  WorkerStatus status_;
  mutable std::mutex published_mutex_;
  WorkerStatus published_;
  Descriptor alarm_;
  std::optional<WorkerProcess> worker_;
  std::list<Job> jobs_;
  std::vector<JobEvent> events_;
  std::string device_;
  int failed_starts_ = 0;
};

Supervisor::Supervisor(WorkerOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Supervisor::~Supervisor() = default;

std::string Supervisor::warm_up() { return state_->warm_up(); }
bool Supervisor::has_room() const { return state_->has_room(); }
bool Supervisor::idle() const { return state_->idle(); }
void Supervisor::add(std::string key, JobWords job, bool suspected) {
  state_->add({.key = std::move(key), .words = std::move(job), .suspected = suspected});
}
void Supervisor::cancel(const std::string& key) { state_->cancel(key); }
std::vector<JobEvent> Supervisor::wait(double seconds) { return state_->wait(seconds); }
void Supervisor::wake() { state_->wake(); }
WorkerStatus Supervisor::status() const { return state_->status(); }

}  // namespace sixfold
