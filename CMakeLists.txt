cmake_minimum_required(VERSION 3.28)
project(sixfold VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Molecular replacement and rigid-body validation on GPUs or the CPU")

option(SIXFOLD_CUDA "Build the CUDA card" ON)
option(SIXFOLD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SIXFOLD_WERROR "Treat compiler warnings as errors" OFF)
option(SIXFOLD_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(SIXFOLD_BUNDLE "Install the shared libraries that the program loads, so that it can be moved" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(SIXFOLD_CUDA)
  # From the T4 to Blackwell. The last also carries PTX, for later cards.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90-real 100-real 120
      CACHE STRING "The GPUs to build for")
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE)
    message(FATAL_ERROR "No CUDA compiler was found. Put nvcc 13 on PATH, or configure with -DSIXFOLD_CUDA=OFF.")
  endif()
  enable_language(CUDA)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# Module scanning adds -fmodules-ts, which stops clang-tidy and defeats ccache.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# Where libiconv is installed its header hides the C library's, so it is the one to link.
find_library(libiconv iconv)
if(libiconv)
  set(Iconv_IS_BUILT_IN OFF)
endif()
find_package(Iconv REQUIRED)
find_package(gemmi 0.7.5 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
if(SIXFOLD_CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
endif()

include(cmake/modules.cmake)
if(SIXFOLD_TESTS)
  enable_testing()
  find_package(Catch2 3 REQUIRED)
  include(Catch)
endif()

# Each folder declares its own library, dependencies and tests.
file(GLOB module_lists CONFIGURE_DEPENDS
  planner/CMakeLists.txt src/*/CMakeLists.txt apps/CMakeLists.txt)
foreach(module_list IN LISTS module_lists)
  cmake_path(GET module_list PARENT_PATH module_folder)
  add_subdirectory(${module_folder})
endforeach()

if(SIXFOLD_INSTALL)
  include(cmake/install.cmake)
endif()
if(SIXFOLD_TESTS)
  add_subdirectory(tests/program)
endif()
