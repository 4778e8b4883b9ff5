// The JSON of requests and responses, both ways. openapi.json describes it.
#pragma once

#include <string>
#include <vector>

#include "sixfold/service/server/job_record.hpp"

namespace sixfold {

/// Throws InputError for text that is not UTF-8.
std::string json_text(const Submission& submission);
/// Throws InputError.
Submission parse_submission(const std::string& text);

/// Both throw ResourceError.
JobRecord parse_record(const std::string& text);
std::vector<JobRecord> parse_records(const std::string& text);

/// {"KEY": "VALUE"}
std::string json_pair(const char* key, const std::string& value);
/// Empty if `text` is no such object.
std::string value_in_pair(const std::string& text, const char* key);

}  // namespace sixfold
