# What pip installs: the package and the program. They load most libraries from the environment that built them.
sixfold_install_python(sixfold)
install(TARGETS sixfold DESTINATION ${SKBUILD_SCRIPTS_DIR})
# A wheel holds no links.
set_property(TARGET sixfold_api PROPERTY VERSION)
install(TARGETS sixfold_api LIBRARY DESTINATION sixfold NAMELINK_SKIP)
# gemmi's library keeps its name when its layout changes. With a copy, the environment may move to another gemmi.
install(IMPORTED_RUNTIME_ARTIFACTS gemmi::gemmi_cpp LIBRARY DESTINATION sixfold)

# conda's compiler puts the environment first in the search path, where it would come before that copy. The copy
# finds its own needs by this path too, which the newer RUNPATH would not hand down.
get_directory_property(minor DIRECTORY apps/python DEFINITION Python_VERSION_MINOR)
function(search_first target folder installed_in)
  set(path "${folder}:$ENV{SIXFOLD_TOOLCHAIN}/lib")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${path}")
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(CODE "file(RPATH_SET FILE \"${installed_in}/$<TARGET_FILE_NAME:${target}>\" NEW_RPATH [[${path}]])")
endfunction()
search_first(sixfold $ORIGIN/../lib/python3.${minor}/site-packages/sixfold ${SKBUILD_SCRIPTS_DIR})
search_first(sixfold_api $ORIGIN \${CMAKE_INSTALL_PREFIX}/sixfold)
search_first(sixfold_python $ORIGIN \${CMAKE_INSTALL_PREFIX}/sixfold)
