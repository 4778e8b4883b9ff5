// Words and JSON for what is not a result: a job's record, its plans, and a screen's ranking.
#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace sixfold {

struct RankedModel;
struct Request;
struct RoutePlans;
struct RunRecord;

/// The content of PREFIX_run.json, less its checksums.
std::string run_json(const RunRecord& record, const Request& request,
                     std::span<const std::filesystem::path> outputs, int threads);

/// What `sixfold plan` prints.
std::string plan_text(const RoutePlans& plans);
std::string plan_json(const RoutePlans& plans);

/// The content of PREFIX_screen.tsv.
std::string ranking_table(std::span<const RankedModel> ranking);
/// Its head, for a terminal.
std::string ranking_summary(std::span<const RankedModel> ranking);

}  // namespace sixfold
