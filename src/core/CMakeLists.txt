sixfold_module(core PUBLIC Threads::Threads PRIVATE Iconv::Iconv)
target_compile_options(sixfold_core PRIVATE -Wno-subobject-linkage)
