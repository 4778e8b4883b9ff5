sixfold_module(validate PUBLIC sixfold_search PRIVATE fmt::fmt)
