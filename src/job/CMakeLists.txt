sixfold_module(job PUBLIC sixfold_schedule sixfold_report
  PRIVATE sixfold_validate sixfold_io sixfold_finish fmt::fmt nlohmann_json::nlohmann_json
  TEST_DEPENDS sixfold_simulate sixfold_search sixfold_cpu sixfold_gpu nlohmann_json::nlohmann_json)
