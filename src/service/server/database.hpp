// Owners for SQLite's handles. Values reach SQL only as bound parameters.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace sixfold {

/// An empty number is NULL.
using SqlValue = std::variant<std::int64_t, std::optional<double>, std::string>;

/// The rows of one statement. Every failure is a ResourceError.
class Rows {
 public:
  Rows(sqlite3* database, const std::string& sql, std::initializer_list<SqlValue> parameters);

  bool next();
  std::int64_t integer(const char* column) const;
  std::optional<double> number(const char* column) const;
  std::string text(const char* column) const;

 private:
  int index_of(const char* column) const;

  sqlite3* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
 public:
  explicit Database(const std::filesystem::path& file);

  Rows query(const std::string& sql, std::initializer_list<SqlValue> parameters = {}) const;
  /// To its end. Returns the first value, if there is one.
  std::int64_t run(const std::string& sql, std::initializer_list<SqlValue> parameters = {}) const;
  void run_script(const std::string& sql) const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace sixfold
