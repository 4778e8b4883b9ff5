sixfold_module(inspect PUBLIC sixfold_io PRIVATE sixfold_model fmt::fmt nlohmann_json::nlohmann_json)
