file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sixfold ${sources})
sixfold_unity(sixfold)
sixfold_optimise_lightly(sixfold)
target_link_libraries(sixfold PRIVATE sixfold_dimple sixfold_inspect sixfold_runner sixfold_options sixfold_simulate sixfold_server
  sixfold_flags fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(sixfold PRIVATE SIXFOLD_VERSION="${PROJECT_VERSION}")
