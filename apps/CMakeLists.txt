add_executable(sixfold sixfold/main.cpp)
target_link_libraries(sixfold PRIVATE sixfold_cli sixfold_flags)

add_subdirectory(yardsticks)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench)
endif()
