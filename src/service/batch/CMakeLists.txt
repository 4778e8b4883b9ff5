sixfold_module(batch FOLDERS campaign_page
  PUBLIC sixfold_core
  PRIVATE sixfold_io sixfold_maps sixfold_options sixfold_report fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)

if(SIXFOLD_TESTS)
  # A worker whose jobs crash, hang or fail on request.
  add_executable(scripted_worker ${PROJECT_SOURCE_DIR}/tests/service/batch/scripted_worker/main.cpp)
  target_link_libraries(scripted_worker PRIVATE sixfold_batch sixfold_report sixfold_flags fmt::fmt)
  add_library(sixfold_scripted_worker INTERFACE)
  target_compile_definitions(sixfold_scripted_worker INTERFACE SCRIPTED_WORKER="$<TARGET_FILE:scripted_worker>")
  add_dependencies(sixfold_scripted_worker scripted_worker)
endif()
