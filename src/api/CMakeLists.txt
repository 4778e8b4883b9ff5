# libsixfold.so holds the other modules, and shows nothing but include/sixfold/sixfold.hpp.
add_library(sixfold_api SHARED api.cpp kept_outputs.cpp reflection_table.cpp)
sixfold_unity(sixfold_api)
sixfold_optimise_lightly(sixfold_api)
add_library(sixfold::sixfold ALIAS sixfold_api)
target_sources(sixfold_api PUBLIC FILE_SET HEADERS
  BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${PROJECT_SOURCE_DIR}/include/sixfold/sixfold.hpp)
# The header's structs grow from one minor release to the next, so each has its own soname.
set_target_properties(sixfold_api PROPERTIES
  OUTPUT_NAME sixfold EXPORT_NAME sixfold
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(sixfold_api PUBLIC cxx_std_20)
target_compile_definitions(sixfold_api PRIVATE SIXFOLD_VERSION="${PROJECT_VERSION}")
target_link_options(sixfold_api PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
# Its own needs were checked just above. A linker with a sysroot, like conda's, would not find them again.
target_link_options(sixfold_api INTERFACE LINKER:--allow-shlib-undefined)
target_link_libraries(sixfold_api
  PRIVATE sixfold_runner sixfold_options sixfold_flags fmt::fmt)

sixfold_tests(api DEPENDS sixfold_api sixfold_simulate)
