// Talks to a job server.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sixfold/core/errors.hpp"
#include "sixfold/service/server/job_record.hpp"

namespace sixfold {

struct HttpRequest {
  std::string method = "GET";
  std::string path;  ///< A client's includes the query.
  std::string body;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
};

/// No answer came. Unless `may_have_arrived`, no connection was made either.
class ServerUnreachable : public ResourceError {
 public:
  ServerUnreachable(const std::string& message, bool was_connected)
      : ResourceError(message), may_have_arrived(was_connected) {}
  bool may_have_arrived;
};

/// A refusal is thrown as InputError, or as ResourceError if the same request may succeed later.
class Client {
 public:
  /// `address` is a socket, a server's state folder, or http://HOST:PORT.
  explicit Client(std::string address, std::string token = "");

  /// When this returns, the job is on the server's disk.
  JobRecord submit(Submission submission) const;
  JobRecord job(std::int64_t id) const;
  /// Newest first.
  std::vector<JobRecord> jobs(const JobFilter& filter) const;
  /// A running job may take some seconds more to stop.
  JobRecord cancel(std::int64_t id) const;
  /// Until the job is over, through restarts of the server. Throws Cancelled, which leaves the job alone.
  JobRecord wait(std::int64_t id, const Monitor& monitor = {}) const;

  /// One exchange, whatever its status. Throws ServerUnreachable.
  HttpResponse send(const HttpRequest& request) const;

 private:
  std::string address_;
  std::string token_;
};

}  // namespace sixfold
