sixfold_module(io PUBLIC sixfold_crystal PRIVATE fmt::fmt ZLIB::ZLIB)
