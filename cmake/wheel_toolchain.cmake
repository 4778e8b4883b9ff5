# Before project(), under pip. The compilers and libraries come from a conda environment made from environment.yml,
# which need not be active: SIXFOLD_TOOLCHAIN, or else the one that Python belongs to, or else the active one.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix, end='')" OUTPUT_VARIABLE python_prefix)
set(candidates ${python_prefix} $ENV{CONDA_PREFIX})
if(DEFINED ENV{SIXFOLD_TOOLCHAIN})
  set(candidates $ENV{SIXFOLD_TOOLCHAIN})
endif()
set(wheel_toolchain "")
foreach(candidate IN LISTS candidates)
  if(NOT wheel_toolchain AND EXISTS ${candidate}/lib/cmake/gemmi AND EXISTS ${candidate}/include/highfive)
    cmake_path(ABSOLUTE_PATH candidate NORMALIZE OUTPUT_VARIABLE wheel_toolchain)
  endif()
endforeach()
if(NOT wheel_toolchain)
  list(JOIN candidates " or " searched)
  message(FATAL_ERROR "sixfold is built on C++ libraries that pip cannot fetch, and they are not in ${searched}. "
    "Make an environment from its environment.yml, and install there:\n"
    "  micromamba create -n sixfold -f environment.yml\n"
    "  micromamba run -n sixfold pip install --no-build-isolation SOURCE\n"
    "To install into another Python, set SIXFOLD_TOOLCHAIN to that environment's folder. See docs/install.md.")
endif()

list(PREPEND CMAKE_PREFIX_PATH ${wheel_toolchain})
set(ENV{PATH} "${wheel_toolchain}/bin:$ENV{PATH}")
set(conda_compiler ${wheel_toolchain}/bin/x86_64-conda-linux-gnu)
if(EXISTS ${conda_compiler}-g++)
  set(CMAKE_C_COMPILER ${conda_compiler}-gcc CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER ${conda_compiler}-g++ CACHE FILEPATH "")
  set(CMAKE_CUDA_HOST_COMPILER ${conda_compiler}-g++ CACHE FILEPATH "")
endif()
if(DEFINED ENV{SIXFOLD_CUDA})
  set(SIXFOLD_CUDA $ENV{SIXFOLD_CUDA} CACHE BOOL "")
endif()
