sixfold_module(job PUBLIC sixfold_schedule sixfold_report
  PRIVATE sixfold_mr sixfold_io sixfold_finish fmt::fmt nlohmann_json::nlohmann_json
  TEST_DEPENDS sixfold_simulate sixfold_mr sixfold_cpu sixfold_gpu nlohmann_json::nlohmann_json)
