// How far a search goes: see Passes in docs/methods.md.
#pragma once

namespace sixfold {

enum class Depth { Auto, Quick, Full };

}  // namespace sixfold
