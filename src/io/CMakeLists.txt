sixfold_module(io
  PUBLIC sixfold_crystal
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB
  TEST_DEPENDS sixfold_inspect sixfold_simulate fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_subdirectory(inspect)
sixfold_optimise_lightly(sixfold_inspect)
