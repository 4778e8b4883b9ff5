// Files whose rows belong to several wavelengths, crystals or sweeps.
#pragma once

#include <functional>

#include "table.hpp"

namespace sixfold::io {

struct DataSet {
  Labels keys;  ///< What `--dataset` may call it. The first is shown.
  DataSource source;

  bool answers_to(std::string_view key) const;
};

/// The data sets of a table, in order of appearance, and the place among them of each row's.
struct RowSets {
  std::vector<DataSet> sets;
  std::vector<std::uint32_t> of_row;
};

/// `describe` is called for the first row of each id.
RowSets group_rows(const InputFile& file, std::size_t rows,
                   const std::function<std::string(std::size_t)>& id_of,
                   const std::function<DataSet(std::size_t)>& describe);

/// Removes the rows of all but the `wanted` set or, if that is empty, the best. Sets that are parts of one
/// measurement stay together. `raw` must know its crystal and whether it is merged, and learns its source.
void keep_one_data_set(const InputFile& file, const RowSets& rows, const std::string& wanted,
                       ColumnTable& table, RawData& raw);

[[noreturn]] void refuse_data_set(const InputFile& file, const std::string& wanted,
                                  const std::vector<DataSet>& sets);

}  // namespace sixfold::io
