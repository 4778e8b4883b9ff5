// One whole job: read, prepare, plan, search or validate, finish, write.
#pragma once

#include <cstdint>
#include <string>

#include "sixfold/compute/hardware.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/job/request.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

enum class ExitCode { Solved = 0, Internal = 1, BadInput = 2, NoSolution = 3, Open = 4, OutOfResources = 5 };

struct Outcome {
  Result result;
  ExitCode exit_code = ExitCode::Internal;
  std::uint64_t gpu_bytes = 0;  ///< The most that the plan holds on any card.
  std::string run_json;         ///< The text of PREFIX_run.json, less its checksums.
  std::string failure;          ///< For the terminal: the reason of an `error`, with whole paths.
};

/// Throws only Cancelled. Any other failure gives the verdict `error`, with the message as its reason,
/// and PREFIX.json if that can be written.
Outcome run_job(const Request& request, Hardware& hardware, const Monitor& monitor = {});

struct PlanReport {
  std::string text;
  std::string json;
};

/// The per-card plans for MR and for validation, without running them. Throws InputError or ResourceError.
PlanReport plan_job(const Request& request, Hardware& hardware);

}  // namespace sixfold
