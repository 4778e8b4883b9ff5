// What the server answers. openapi.json describes every route.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "http.hpp"
#include "queue.hpp"
#include "roots.hpp"
#include "sixfold/service/batch/supervisor.hpp"

namespace sixfold {

inline constexpr int kLongestList = 1000;

class Routes {
 public:
  Routes(Queue& queue, const Roots& roots, const ServerOptions& options, Supervisor& supervisor);

  /// They may be called from any thread, and do not throw.
  HttpHandlers handlers();

 private:
  HttpResponse answer(const HttpRequest& request, const Query& query);
  HttpResponse route(const HttpRequest& request, const Query& query);
  HttpResponse route_job(const HttpRequest& request, const Query& query);
  HttpResponse submit(const std::string& body);
  HttpResponse output_of(std::int64_t id, const char* suffix, const char* content_type);
  HttpResponse refuse(int status, const std::string& reason);
  std::map<int, std::int64_t> refusals();

  Queue& queue_;
  const Roots& roots_;
  const ServerOptions& options_;
  Supervisor& supervisor_;
  std::mutex mutex_;
  std::map<int, std::int64_t> refusals_;  ///< By status.
};

}  // namespace sixfold
