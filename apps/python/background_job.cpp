#include "background_job.hpp"

#include <utility>

namespace sixfold::python {

BackgroundJob::BackgroundJob(std::function<Answer(const Control&)> work, bool with_progress) {
  answer_ = std::async(std::launch::async, [this, work = std::move(work), with_progress] {
    try {
      Answer answer = work(control(with_progress));
      finish();
      return answer;
    } catch (...) {
      finish();
      throw;
    }
  });
}

BackgroundJob::News BackgroundJob::news(std::chrono::duration<double> longest) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [&] { return news_.finished || !news_.notices.empty(); });
  return {std::exchange(news_.notices, {}), news_.finished};
}

void BackgroundJob::stop() {
  stop_.request_stop();
  answer_.wait();
}

Control BackgroundJob::control(bool with_progress) {
  Control control{.on_message = [this](std::string_view line) { post(Notice::Kind::Message, line); },
                  .on_warning = [this](std::string_view line) { post(Notice::Kind::Warning, line); },
                  .stop = stop_.get_token()};
  if (with_progress)
    control.on_progress = [this](std::string_view step, double done) {
      post(Notice::Kind::Progress, step, done);
    };
  return control;
}

void BackgroundJob::post(Notice::Kind kind, std::string_view text, double done) {
  const std::lock_guard lock(mutex_);
  std::vector<Notice>& notices = news_.notices;
  if (kind == Notice::Kind::Progress && !notices.empty() && notices.back().kind == kind &&
      notices.back().text == text)
    notices.pop_back();
  notices.push_back({kind, std::string(text), done});
  changed_.notify_all();
}

void BackgroundJob::finish() {
  const std::lock_guard lock(mutex_);
  news_.finished = true;
  changed_.notify_all();
}

}  // namespace sixfold::python
