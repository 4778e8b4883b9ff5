sixfold_module(report
  PUBLIC sixfold_core gemmi::gemmi_cpp
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json
  TEST_DEPENDS nlohmann_json::nlohmann_json)
target_compile_definitions(sixfold_report PRIVATE SIXFOLD_REPORT_VERSION="${PROJECT_VERSION}")
