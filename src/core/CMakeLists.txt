sixfold_module(core PUBLIC Threads::Threads)
target_compile_options(sixfold_core PRIVATE -Wno-subobject-linkage)
