# A project of its own, since it needs Clang and sanitizers. build.sh configures it.
cmake_minimum_required(VERSION 3.28)
project(sixfold_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(ZLIB REQUIRED)
# Where libiconv is installed its header hides the C library's, so it is the one to link.
find_library(libiconv iconv)
if(libiconv)
  set(Iconv_IS_BUILT_IN OFF)
endif()
find_package(Iconv REQUIRED)
find_package(gemmi 0.7.5 REQUIRED)
find_package(fmt REQUIRED)

set(root ${PROJECT_SOURCE_DIR}/../..)
include_directories(${root}/include ${root}/src ${root}/tests)
link_libraries(gemmi::gemmi_cpp fmt::fmt ZLIB::ZLIB Iconv::Iconv)

file(GLOB readers CONFIGURE_DEPENDS ${root}/src/io/*.cpp)
add_executable(fuzz_readers fuzz_readers.cpp ${readers} ${root}/src/core/utf8.cpp)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz_readers PRIVATE -O1 -gline-tables-only ${sanitizers})
target_compile_definitions(fuzz_readers PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(fuzz_readers PRIVATE ${sanitizers})

add_executable(write_seeds write_seeds.cpp)
