# These tests run the program as users do.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# program_test(SUITE CLASS [RELEASE]): the unittest class CLASS of SUITE_test.py.
function(program_test suite class)
  string(JOIN " " name "${suite}:" ${class} ${ARGN})
  add_test(NAME "${name}"
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py -v ${class})
  set_tests_properties("${name}" PROPERTIES
    SKIP_REGULAR_EXPRESSION "OK \\(skipped"
    ENVIRONMENT "SIXFOLD_BUILD=${PROJECT_BINARY_DIR};CMAKE_COMMAND=${CMAKE_COMMAND};SIXFOLD_RELEASE=${ARGN}")
endfunction()

foreach(class IN ITEMS Usage Jobs Queries Interruption Manual Completions)
  program_test(cli ${class})
endforeach()
foreach(class IN ITEMS Commands Contents Services)
  program_test(files ${class})
endforeach()
foreach(class IN ITEMS Files Options Routes)
  program_test(dimple ${class})
endforeach()
foreach(class IN ITEMS Files Ranking Page)
  program_test(campaign ${class})
endforeach()
program_test(descriptions Descriptions)
program_test(cards Cards)
program_test(refine Refinement)
program_test(symmetry Symmetry)
foreach(release IN ITEMS 0.1 0.2)
  add_executable(released_api_${release} ${PROJECT_SOURCE_DIR}/tests/released/${release}/api.cpp)
  target_link_libraries(released_api_${release} PRIVATE sixfold::sixfold sixfold_flags)
  foreach(class IN ITEMS Names Api Results Batch Queue)
    program_test(released ${class} ${release})
  endforeach()
  if(release VERSION_GREATER 0.1)
    program_test(released Refined ${release})
  endif()
endforeach()
if(SIXFOLD_PYTHON)
  set(python_tests ${PROJECT_SOURCE_DIR}/tests/python)
  add_test(NAME "python: pytest" COMMAND Python3::Interpreter -B -m pytest -p no:cacheprovider ${python_tests})
  # The tests stand for a user's code, checked against the package as it is built.
  # mypy can crash if it opens a cache at the same moment as stubtest.
  add_test(NAME "python: mypy" COMMAND Python3::Interpreter -m mypy --strict --cache-dir=mypy_cache ${python_tests})
  add_test(NAME "python: stubs" COMMAND Python3::Interpreter -m mypy.stubtest sixfold
    --allowlist ${python_tests}/stubtest_allowlist.txt)
  set_tests_properties("python: pytest" "python: mypy" "python: stubs" PROPERTIES
    ENVIRONMENT "SIXFOLD_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endif()
program_test(storeys Storeys)
program_test(docs Tutorial)
program_test(docs Readme)
# ./dev demo configures the build folder, so one test at a time may use that.
set_tests_properties("docs: Tutorial" "docs: Readme" PROPERTIES RESOURCE_LOCK build_folder)
if(SIXFOLD_INSTALL)
  program_test(install InstalledTree)
  set_tests_properties("install: InstalledTree" PROPERTIES RESOURCE_LOCK build_folder)
endif()
