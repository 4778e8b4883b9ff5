if(EXISTS ${PROJECT_SOURCE_DIR}/src/job/CMakeLists.txt)
  add_executable(sixfold sixfold/main.cpp)
  target_link_libraries(sixfold PRIVATE sixfold_cli sixfold_flags)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench)
endif()
