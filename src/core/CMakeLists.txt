sixfold_module(core PUBLIC Threads::Threads)
