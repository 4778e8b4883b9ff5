// Recognises file formats by content.
#pragma once

#include <string_view>

namespace sixfold::io {

enum class Format {
  Mtz,
  ReflectionCif,
  Xds,
  Scalepack,
  UnmergedScalepack,
  Cns,
  Crystfel,
  CrystfelStream,
  ShelxInstructions,
  Pdb,
  ModelCif,
  OtherCif,
  Sequence,
  Other,  ///< SHELX HKLF and plain tables have no signature.
};

Format detect_format(std::string_view content);

}  // namespace sixfold::io
