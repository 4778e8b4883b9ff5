# What `cmake --install` and CPack deliver.
# As a PATH, a relative one from the command line would be taken to lie in the working folder.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Libraries")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/sixfold.1 ${generated}/sixfold ${generated}/_sixfold ${generated}/sixfold.fish
  COMMAND sixfold manual > ${generated}/sixfold.1
  COMMAND sixfold completions bash > ${generated}/sixfold
  COMMAND sixfold completions zsh > ${generated}/_sixfold
  COMMAND sixfold completions fish > ${generated}/sixfold.fish
  DEPENDS sixfold
  COMMENT "Writing the man page and the shell completions")
add_custom_target(sixfold_installable ALL DEPENDS sixfold_api ${generated}/sixfold.1)

set_target_properties(sixfold PROPERTIES EXPORT_NAME program)
install(TARGETS sixfold sixfold_api EXPORT sixfold FILE_SET HEADERS)
# In a folder of its own, where it neither replaces nor hides a real DIMPLE unless that is put on PATH.
file(RELATIVE_PATH link_to_program /${CMAKE_INSTALL_LIBEXECDIR}/sixfold /${CMAKE_INSTALL_BINDIR}/sixfold)
file(CREATE_LINK ${link_to_program} ${generated}/dimple SYMBOLIC)
install(FILES ${generated}/dimple DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/sixfold)
install(FILES ${generated}/sixfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/sixfold DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${generated}/_sixfold DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${generated}/sixfold.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES data/demo.options DESTINATION ${CMAKE_INSTALL_DATADIR}/sixfold)
install(FILES LICENSE README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples TYPE DOC)

# The package loads the libraries of its Python's environment, so it has no place in a bundle.
set(SIXFOLD_SITE_PACKAGES "" CACHE STRING "Where to install the Python package; nowhere if empty")
if(SIXFOLD_SITE_PACKAGES)
  add_dependencies(sixfold_installable sixfold_python)
  sixfold_install_python(${SIXFOLD_SITE_PACKAGES}/sixfold)
  cmake_path(ABSOLUTE_PATH SIXFOLD_SITE_PACKAGES BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE site_packages)
  file(RELATIVE_PATH package_to_lib ${site_packages}/sixfold ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(sixfold_python PROPERTIES INSTALL_RPATH $ORIGIN/${package_to_lib})
  # By this, pip knows that the package is there.
  file(WRITE ${generated}/METADATA "Metadata-Version: 2.1\nName: sixfold\nVersion: ${PROJECT_VERSION}\n")
  install(FILES ${generated}/METADATA DESTINATION ${SIXFOLD_SITE_PACKAGES}/sixfold-${PROJECT_VERSION}.dist-info)
endif()

# The library hides all that it is built from, so the package has no dependencies to find.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sixfold)
install(EXPORT sixfold FILE sixfold-config.cmake NAMESPACE sixfold:: DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/sixfold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${generated}/sixfold-config-version.cmake DESTINATION ${package_folder})

if(SIXFOLD_BUNDLE)
  file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
  set_target_properties(sixfold PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib}/sixfold)
  set_target_properties(sixfold_api PROPERTIES INSTALL_RPATH $ORIGIN/sixfold)
  # Otherwise CMake pads the built files' search paths with empty entries, which mean the working folder.
  set_target_properties(sixfold sixfold_api PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  set(opened_libraries "")
  if(SIXFOLD_CUDA)
    find_package(CUDAToolkit REQUIRED)
    # Opened only when an exact transform is asked for, so no program names it.
    set(opened_libraries ${CUDAToolkit_LIBRARY_DIR}/libcublas.so.${CUDAToolkit_VERSION_MAJOR})
  endif()
  cmake_path(SET toolchain NORMALIZE ${gemmi_DIR}/../../..)
  configure_file(cmake/bundle.cmake.in ${generated}/bundle.cmake @ONLY)
  install(SCRIPT ${generated}/bundle.cmake)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME sixfold-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
if(NOT SIXFOLD_CUDA)
  string(APPEND CPACK_PACKAGE_FILE_NAME -cpu)
endif()
set(CPACK_PACKAGE_CHECKSUM SHA256)
include(CPack)
