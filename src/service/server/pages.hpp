// The state of the queue, for people and for Prometheus.
#pragma once

#include <map>
#include <string>

#include "queue.hpp"
#include "sixfold/service/server/server.hpp"

namespace sixfold {

std::string status_page(const Queue& queue);
/// Of a server that is taking jobs, as JSON.
std::string health_text(const WorkerStatus& worker);
/// `refusals` are counted by HTTP status.
std::string metrics_text(const Queue& queue, const ServerOptions& options, const WorkerStatus& worker,
                         const std::map<int, std::int64_t>& refusals);

}  // namespace sixfold
