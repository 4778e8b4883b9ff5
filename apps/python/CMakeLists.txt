# The package is put together in python/ of the build folder. Its extension sees only the installed header.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind 2.4 CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

# gemmi uses nanobind too. In a domain of its own, the extension shares no types with it.
nanobind_add_module(sixfold_python STABLE_ABI NB_DOMAIN sixfold NB_SUPPRESS_WARNINGS
  background_job.cpp interrupts.cpp module.cpp)
sixfold_unity(sixfold_python)
target_link_libraries(sixfold_python PRIVATE sixfold::sixfold sixfold_flags Threads::Threads)

set(package ${PROJECT_BINARY_DIR}/python/sixfold)
set_target_properties(sixfold_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS sixfold/*.py sixfold/*.pyi sixfold/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS package_files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

function(sixfold_install_python folder)
  install(TARGETS sixfold_python LIBRARY DESTINATION ${folder})
  install(DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sixfold/ DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)
endfunction()
