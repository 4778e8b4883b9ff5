sixfold_module(dimple PUBLIC sixfold_job sixfold_report PRIVATE sixfold_io fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(sixfold_dimple PRIVATE SIXFOLD_VERSION="${PROJECT_VERSION}")
