sixfold_module(options PUBLIC sixfold_core gemmi::gemmi_cpp CLI11::CLI11 PRIVATE fmt::fmt)
# CLI11's functions are compiled once, in cli11.cpp, and not in each file that includes it.
target_compile_definitions(sixfold_options PUBLIC CLI11_COMPILE)
set_source_files_properties(cli11.cpp PROPERTIES COMPILE_OPTIONS -Og)
