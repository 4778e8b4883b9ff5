// HTTP over a Unix socket or TCP. Only http.cpp sees cpp-httplib, which is slow to compile.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "sixfold/service/server/client.hpp"
#include "sixfold/service/server/server.hpp"

namespace sixfold {

using Endpoint = std::variant<std::filesystem::path, TcpAddress>;
using Query = std::multimap<std::string, std::string>;

struct HttpHandlers {
  std::function<HttpResponse(const HttpRequest&, const Query&)> answer;
  /// The response to a request that never reaches `answer`.
  std::function<HttpResponse(int status, const std::string& reason)> refuse;
};

/// Answers on threads of its own from construction to destruction. A socket is for its owner alone, and every
/// request over TCP needs the token.
class HttpListener {
 public:
  /// Throws InputError if it cannot listen there.
  HttpListener(const Endpoint& endpoint, const std::string& token, const ServerOptions& options,
               const HttpHandlers& handlers);
  ~HttpListener();
  HttpListener(const HttpListener&) = delete;
  HttpListener& operator=(const HttpListener&) = delete;

  /// As a client would give it.
  const std::string& address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws ServerUnreachable.
HttpResponse exchange(const Endpoint& endpoint, const std::string& token, const HttpRequest& request);

}  // namespace sixfold
