sixfold_module(runner PUBLIC sixfold_job sixfold_report)
