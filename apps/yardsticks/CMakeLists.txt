# What the benchmarks and tests measure the program against. None of it is installed.
add_library(sixfold_yardsticks STATIC EXCLUDE_FROM_ALL direct_sum.cpp table_access.cpp)
target_include_directories(sixfold_yardsticks PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(sixfold_yardsticks PUBLIC sixfold_mr PRIVATE sixfold_flags)
sixfold_gpu_sources(sixfold_yardsticks staged_rotation.cu)
