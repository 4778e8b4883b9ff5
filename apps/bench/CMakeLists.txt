file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sixfold-bench ${sources})
target_link_libraries(sixfold-bench PRIVATE
  sixfold_runner sixfold_yardsticks sixfold_io sixfold_maps sixfold_refine
  sixfold_simulate sixfold_options sixfold_flags fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(sixfold-bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
