// The socket between a supervisor and its worker. Each message is one line of fields:
//
//   to the worker      run KEY FOLDER WORD…  |  cancel KEY
//   to the supervisor  ready PROTOCOL DEVICE JOBS CARD…  |  unable EXIT_CODE REASON
//                      progress KEY STEP PERCENT  |  warning KEY TEXT  |  lost CARD TEXT
//                      cancelled KEY  |  ended KEY EXIT_CODE FAILURE
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {

/// The program may be replaced while a server runs, so a new worker need not be of its supervisor's release.
inline constexpr const char* kWorkerProtocol = "2";

class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.number(); }
  /// Does nothing if the other end has gone: `receive` is what reports that.
  void send(const Fields& message) const;
  /// Waits for some bytes, and returns the messages that they complete. Empty once the other end has gone.
  std::optional<std::vector<Fields>> receive();

 private:
  Descriptor socket_;
  std::string unfinished_;
};

}  // namespace sixfold
