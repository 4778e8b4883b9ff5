# Compiler flags for every target of the project.
add_library(sixfold_flags INTERFACE)
# Contraction into fused multiply-adds would make results depend on the instruction set.
target_compile_options(sixfold_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${SIXFOLD_WERROR}>>:-Werror>")

# sixfold_unity(TARGET): most of a file's compile time goes on the standard library's and gemmi's headers, so
# neighbouring files are compiled together. Names that are local to a file must then be unique in its target.
function(sixfold_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8 UNITY_BUILD_RELOCATABLE ON)
endfunction()

# sixfold_tests(NAME [DEPENDS targets...]): the Catch2 program test_NAME, from tests/NAME/*.cpp and
# tests/NAME/*/*_test.cpp.
function(sixfold_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DEPENDS")
  if(NOT SIXFOLD_TESTS)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp ${PROJECT_SOURCE_DIR}/tests/${name}/*/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Compiling the tests takes longer than running them, so they are optimised lightly.
  target_compile_options(test_${name} PRIVATE -Og)
  target_link_libraries(test_${name} PRIVATE ${arg_DEPENDS} sixfold_flags Catch2::Catch2WithMain)
  catch_discover_tests(test_${name} TEST_PREFIX "${name}: " DISCOVERY_MODE PRE_TEST
    PROPERTIES SKIP_RETURN_CODE 4)
endfunction()

# sixfold_module(NAME [FOLDERS folders...] [PUBLIC targets...] [PRIVATE targets...] [TEST_DEPENDS targets...]):
# the library sixfold_NAME from this folder's *.cpp and all those under FOLDERS, and its tests.
function(sixfold_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;PUBLIC;PRIVATE;TEST_DEPENDS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB_RECURSE below CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(APPEND sources ${below})
  endforeach()
  add_library(sixfold_${name} STATIC ${sources})
  set_target_properties(sixfold_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  sixfold_unity(sixfold_${name})
  target_include_directories(sixfold_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(sixfold_${name} PUBLIC ${arg_PUBLIC}
    PRIVATE ${arg_PRIVATE} $<BUILD_INTERFACE:sixfold_flags>)
  sixfold_tests(${name} DEPENDS sixfold_${name} ${arg_TEST_DEPENDS})
endfunction()
