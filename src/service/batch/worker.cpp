#include "sixfold/service/batch/worker.hpp"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "channel.hpp"
#include "sixfold/core/stopwatch.hpp"

namespace sixfold {
namespace {

constexpr double kProgressSeconds = 0.25;
constexpr auto kIdleBeforeTrim = std::chrono::seconds(5);

class Worker {
 public:
  explicit Worker(const WorkerEngine& engine) : engine_(engine), channel_(Descriptor(STDIN_FILENO)) {}

  /// Returns how many jobs to run side by side; none if it cannot start.
  int start() {
    try {
      const WorkerStart started = engine_.start(
          [this](int card, const std::string& what) { send({"lost", std::to_string(card), what}); });
      Fields greeting{"ready", kWorkerProtocol, started.device, std::to_string(started.jobs)};
      for (const int card : started.cards) greeting.push_back(std::to_string(card));
      send(greeting);
      return started.jobs;
    } catch (const std::exception&) {
      const JobExit failure = current_failure();
      send({"unable", field_of(failure.code), failure.failure});
      return 0;
    }
  }

  /// Returns when the supervisor has gone.
  void take_orders() {
    while (const auto messages = channel_.receive()) {
      const std::scoped_lock lock(mutex_);
      for (const Fields& message : *messages) {
        const std::string& key = message.at(1);
        if (message[0] == "run") {
          cancelled_[key] = false;
          orders_.push_back({key, {{message.begin() + 3, message.end()}, message.at(2)}});
          order_arrived_.notify_one();
        } else if (const auto flag = cancelled_.find(key); flag != cancelled_.end()) {
          flag->second = true;
        }
      }
    }
  }

  [[noreturn]] void run_orders() {
    while (true) {
      std::unique_lock lock(mutex_);
      const auto has_order = [this] { return !orders_.empty(); };
      // An idle server should not sit on the memory of its largest job.
      if (!order_arrived_.wait_for(lock, kIdleBeforeTrim, has_order) && cancelled_.empty()) malloc_trim(0);
      order_arrived_.wait(lock, has_order);
      const Order order = std::move(orders_.front());
      orders_.pop_front();
      const std::atomic<bool>& cancel = cancelled_.at(order.key);
      lock.unlock();
      const Fields reply = run(order, cancel);
      lock.lock();
      cancelled_.erase(order.key);
      lock.unlock();
      send(reply);
    }
  }

 private:
  struct Order {
    std::string key;
    JobWords job;
  };

  void send(const Fields& message) {
    const std::scoped_lock lock(send_mutex_);
    channel_.send(message);
  }

  Fields run(const Order& order, const std::atomic<bool>& cancel) {
    Stopwatch since_report;
    Monitor monitor;
    monitor.cancel = &cancel;
    monitor.on_progress = [&](std::string_view step, double done) {
      if (since_report.seconds() < kProgressSeconds) return;
      since_report.lap();
      send({"progress", order.key, std::string(step), std::to_string(static_cast<int>(100 * done))});
    };
    monitor.on_warning = [&](std::string_view line) { send({"warning", order.key, std::string(line)}); };
    JobExit ending;
    try {
      ending = engine_.run(order.job, monitor);
    } catch (const Cancelled&) {
      return {"cancelled", order.key};
    } catch (const std::exception&) {
      ending = current_failure();
    }
    return {"ended", order.key, field_of(ending.code), ending.failure};
  }

  const WorkerEngine& engine_;
  Channel channel_;
  std::mutex send_mutex_;
  std::mutex mutex_;
  std::condition_variable order_arrived_;
  std::deque<Order> orders_;
  std::map<std::string, std::atomic<bool>> cancelled_;  ///< Has every job that is waiting or running.
};

}  // namespace

void run_worker(const WorkerEngine& engine) {
  // If the supervisor died before this line, the closed socket says so instead.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // When memory runs out, the kernel should take the process that can be replaced.
  std::ofstream("/proc/self/oom_score_adj") << 500;
  Worker worker(engine);
  const int jobs = worker.start();
  if (jobs == 0) _exit(number_of(ExitCode::OutOfResources));
  for (int i = 0; i < jobs; ++i) std::thread([&worker] { worker.run_orders(); }).detach();
  worker.take_orders();
  // Jobs may be under way. Their files are renamed into place, so stopping here leaves none half written.
  _exit(0);
}

}  // namespace sixfold
