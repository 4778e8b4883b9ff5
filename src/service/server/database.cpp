#include "database.hpp"

#include <cstring>
#include <stdexcept>

#include <fmt/format.h>
#include <sqlite3.h>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

void check(sqlite3* database, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  throw ResourceError(fmt::format("{}: {}", sqlite3_db_filename(database, "main"), sqlite3_errmsg(database)));
}

int bind(sqlite3_stmt* statement, int place, const SqlValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, place, *integer);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, place, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
  const auto& number = std::get<std::optional<double>>(value);
  return number ? sqlite3_bind_double(statement, place, *number) : sqlite3_bind_null(statement, place);
}

}  // namespace

Rows::Rows(sqlite3* database, const std::string& sql, std::initializer_list<SqlValue> parameters)
    : database_(database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* statement = nullptr;
  check(database_, sqlite3_prepare_v2(database_, sql.c_str(), -1, &statement, nullptr));
  statement_.reset(statement);
  int place = 0;
  for (const SqlValue& value : parameters) check(database_, bind(statement, ++place, value));
}

bool Rows::next() {
  const int status = sqlite3_step(statement_.get());
  check(database_, status);
  return status == SQLITE_ROW;
}

/// Null stands for the first column.
int Rows::index_of(const char* column) const {
  for (int i = 0; i < sqlite3_column_count(statement_.get()); ++i) {
    if (column == nullptr || std::strcmp(sqlite3_column_name(statement_.get(), i), column) == 0) return i;
  }
  throw std::logic_error(fmt::format("a column is missing from: {}", sqlite3_sql(statement_.get())));
}

std::int64_t Rows::integer(const char* column) const {
  return sqlite3_column_int64(statement_.get(), index_of(column));
}

std::optional<double> Rows::number(const char* column) const {
  const int index = index_of(column);
  if (sqlite3_column_type(statement_.get(), index) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(statement_.get(), index);
}

std::string Rows::text(const char* column) const {
  const int index = index_of(column);
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), index));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement_.get(), index));
}

Database::Database(const std::filesystem::path& file) : handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open(file.c_str(), &handle);
  handle_.reset(handle);
  if (status != SQLITE_OK) throw ResourceError(fmt::format("{}: {}", file.string(), sqlite3_errstr(status)));
}

Rows Database::query(const std::string& sql, std::initializer_list<SqlValue> parameters) const {
  return {handle_.get(), sql, parameters};
}

std::int64_t Database::run(const std::string& sql, std::initializer_list<SqlValue> parameters) const {
  Rows rows = query(sql, parameters);
  if (!rows.next()) return 0;
  const std::int64_t first = rows.integer(nullptr);
  // A change is committed, or fails to be, only at the last step.
  while (rows.next()) {
  }
  return first;
}

void Database::run_script(const std::string& sql) const {
  check(handle_.get(), sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

}  // namespace sixfold
