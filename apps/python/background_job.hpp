// A job on a thread of its own. No thread of the library ever enters Python: the caller collects what the
// job has to say, and so stays free to handle signals and to raise exceptions.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sixfold/sixfold.hpp"

namespace sixfold::python {

struct Notice {
  enum class Kind { Progress, Message, Warning };

  Kind kind = Kind::Progress;
  std::string text;
  double done = 0;
};

class BackgroundJob {
 public:
  struct News {
    std::vector<Notice> notices;
    bool finished = false;
  };

  BackgroundJob(std::function<Answer(const Control&)> work, bool with_progress);
  ~BackgroundJob() { stop(); }
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;

  /// Waits until there is any, for `longest` at most. Of a step's progress, only the latest is kept.
  News news(std::chrono::duration<double> longest);
  /// Cancels the job if it is still running, and waits for it to end. Any thread may call it.
  void stop();
  /// Waits for it, and throws what `work` did.
  const Answer& answer() const { return answer_.get(); }

 private:
  Control control(bool with_progress);
  void post(Notice::Kind kind, std::string_view text, double done = 0);
  void finish();

  std::mutex mutex_;
  std::condition_variable changed_;
  News news_;
  std::stop_source stop_;
  std::shared_future<Answer> answer_;
};

}  // namespace sixfold::python
