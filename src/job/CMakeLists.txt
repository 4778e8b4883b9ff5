sixfold_module(job FOLDERS symmetry PUBLIC sixfold_compute sixfold_crystal
  PRIVATE sixfold_mr sixfold_io sixfold_maps sixfold_refine fmt::fmt
  TEST_DEPENDS sixfold_runner sixfold_simulate sixfold_mr sixfold_io sixfold_options fmt::fmt
    nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_subdirectory(options)
sixfold_optimise_lightly(sixfold_job sixfold_options)
