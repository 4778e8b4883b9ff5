// Between columns of reflections and the content of an MTZ file.
#pragma once

#include <string_view>

#include "sixfold/sixfold.hpp"

namespace sixfold {

/// Of an MTZ that sixfold wrote.
ReflectionTable table_of_mtz(std::string_view content);

}  // namespace sixfold
