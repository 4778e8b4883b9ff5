# Compiler flags for every target of the project.
add_library(sixfold_flags INTERFACE)
# Contraction into fused multiply-adds would make results depend on the instruction set.
target_compile_options(sixfold_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  # In a unity batch GCC takes every source file for a header.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${SIXFOLD_WERROR}>>:-Werror>")

# sixfold_unity(TARGET): most of a file's compile time goes on the standard library's and gemmi's headers, so
# neighbouring files are compiled together. Names that are local to a file must then be unique in its target.
function(sixfold_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16 UNITY_BUILD_RELOCATABLE ON)
endfunction()

# sixfold_optimise_lightly(TARGETS...): for code in which no time is spent. It then compiles much sooner.
function(sixfold_optimise_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endforeach()
endfunction()

# sixfold_gpu_sources(TARGET FILES...): adds CUDA files, in builds that have it. They see the project's headers,
# and none of the target's own options.
function(sixfold_gpu_sources target)
  if(NOT SIXFOLD_CUDA OR NOT ARGN)
    return()
  endif()
  add_library(${target}_gpu OBJECT EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${target}_gpu PROPERTIES POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 20)
  target_include_directories(${target}_gpu PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/gpu)
  target_compile_definitions(${target}_gpu PRIVATE SIXFOLD_CUDA)
  # Contraction would give other bits than the CPU's.
  target_compile_options(${target}_gpu PRIVATE --fmad=false -lineinfo -Xcompiler=-ffp-contract=off,-Wall,-Wextra
    $<$<BOOL:${SIXFOLD_WERROR}>:--Werror=all-warnings>)
  target_link_libraries(${target}_gpu PRIVATE CUDA::toolkit)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_gpu>)
endfunction()

# sixfold_sources(TARGET FILES...): adds C++ and CUDA files. Those named *.simd.cpp are compiled once for each
# instruction set, to be chosen at run time.
function(sixfold_sources target)
  set(cuda ${ARGN})
  set(simd ${ARGN})
  set(plain ${ARGN})
  list(FILTER cuda INCLUDE REGEX "[.]cu$")
  list(FILTER simd INCLUDE REGEX "[.]simd[.]cpp$")
  list(FILTER plain EXCLUDE REGEX "[.](cu|simd[.]cpp)$")
  target_sources(${target} PRIVATE ${plain})
  sixfold_gpu_sources(${target} ${cuda})
  if(NOT simd)
    return()
  endif()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(options_Avx2 -O3 -march=haswell -maes -DSIXFOLD_WIDE_LANES)
    set(options_Avx512 -O3 -march=skylake-avx512 -DSIXFOLD_WIDE_LANES)
  endif()
  foreach(set IN ITEMS Scalar Avx2 Avx512)
    add_library(${target}_${set} OBJECT EXCLUDE_FROM_ALL ${simd})
    set_target_properties(${target}_${set} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${target}_${set} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_compile_options(${target}_${set} PRIVATE ${options_${set}} -fopenmp-simd -DSIXFOLD_INSTRUCTION_SET=${set})
    target_link_libraries(${target}_${set} PRIVATE sixfold_flags hwy::hwy)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${set}>)
  endforeach()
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
  file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cu)
  add_executable(test_${name})
  sixfold_sources(test_${name} ${sources} ${kernels})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Compiling the tests takes longer than running them, so they are optimised lightly.
  target_compile_options(test_${name} PRIVATE -Og)
  target_link_libraries(test_${name} PRIVATE ${arg_DEPENDS} sixfold_flags Catch2::Catch2WithMain)
  catch_discover_tests(test_${name} TEST_PREFIX "${name}: " DISCOVERY_MODE PRE_TEST
    PROPERTIES SKIP_RETURN_CODE 4)
endfunction()

# sixfold_module(NAME [TWIN folder] [FOLDERS folders...] [PUBLIC targets...] [PRIVATE targets...] [TEST_DEPENDS targets...]):
# the library sixfold_NAME from this folder's *.cpp and all those under FOLDERS, and its tests. The *.cu in
# the same places of its twin under gpu/, which has this folder's name unless it is given, are part of it.
function(sixfold_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TWIN" "FOLDERS;PUBLIC;PRIVATE;TEST_DEPENDS")
  if(NOT arg_TWIN)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME arg_TWIN)
  endif()
  set(twin ${PROJECT_SOURCE_DIR}/gpu/${arg_TWIN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${twin}/*.cu)
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB_RECURSE below CONFIGURE_DEPENDS ${folder}/*.cpp ${twin}/${folder}/*.cu)
    list(APPEND sources ${below})
  endforeach()
  add_library(sixfold_${name} STATIC)
  sixfold_sources(sixfold_${name} ${sources})
  set_target_properties(sixfold_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  sixfold_unity(sixfold_${name})
  target_include_directories(sixfold_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(sixfold_${name} PUBLIC ${arg_PUBLIC}
    PRIVATE ${arg_PRIVATE} $<BUILD_INTERFACE:sixfold_flags>)
  sixfold_tests(${name} DEPENDS sixfold_${name} ${arg_TEST_DEPENDS})
endfunction()
