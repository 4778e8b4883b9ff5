// A request that the server turns down.
#pragma once

#include <string>

#include "sixfold/core/errors.hpp"

namespace sixfold {

namespace status {
inline constexpr int kOk = 200;
inline constexpr int kCreated = 201;
inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kMethodNotAllowed = 405;
inline constexpr int kConflict = 409;
inline constexpr int kTooLarge = 413;
inline constexpr int kQueueFull = 429;
inline constexpr int kInternal = 500;
inline constexpr int kUnavailable = 503;
}  // namespace status

class Refusal : public InputError {
 public:
  Refusal(int http_status, const std::string& message) : InputError(message), status(http_status) {}
  int status;
};

}  // namespace sixfold
