sixfold_module(cli
  PRIVATE sixfold_inspect sixfold_job sixfold_options sixfold_simulate fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(cli.cpp PROPERTIES COMPILE_DEFINITIONS SIXFOLD_VERSION="${PROJECT_VERSION}")
