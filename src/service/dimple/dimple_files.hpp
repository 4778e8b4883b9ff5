// The files that DIMPLE's users look for.
#pragma once

#include "sixfold/job/result.hpp"
#include "sixfold/report/own_folder.hpp"
#include "sixfold/service/dimple/dimple.hpp"

namespace sixfold::dimple {

class Files {
 public:
  /// Touches nothing. Throws InputError for a name that cannot be used, or a user's file in the way.
  Files(const DimpleRequest& request, const Protection& protection);

  void remove_earlier() const;
  /// From sixfold's own files, which are in place. Throws InputError if the model does not fit its format.
  void write_final(const Result& result, std::span<const MapFeature> blobs);
  /// Returns how many there are.
  std::size_t write_pictures(const Result& result, std::span<const MapFeature> blobs, ThreadPool& threads);
  void write_logs(std::string_view log, std::string_view screen);

 private:
  const DimpleRequest& request_;
  OwnFolder folder_;
};

}  // namespace sixfold::dimple
