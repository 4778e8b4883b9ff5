# A program that embeds sixfold. It uses an installed sixfold, or builds one from -DSIXFOLD_GIT_URL=….
cmake_minimum_required(VERSION 3.28)
project(embed LANGUAGES CXX)

set(SIXFOLD_GIT_URL "" CACHE STRING "A repository to build sixfold from")
set(SIXFOLD_GIT_TAG main CACHE STRING "Its branch, tag or commit")
if(SIXFOLD_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(sixfold GIT_REPOSITORY ${SIXFOLD_GIT_URL} GIT_TAG ${SIXFOLD_GIT_TAG} EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(sixfold)
else()
  find_package(sixfold 0.1 REQUIRED)
endif()

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE sixfold::sixfold)
