#include "kept_outputs.hpp"

#include <stdexcept>

#include "reflection_table.hpp"
#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/outputs.hpp"

namespace sixfold {
namespace {

class KeptResult final : public KeptOutputs {
 public:
  explicit KeptResult(Result result) : result_(std::move(result)) {}

  std::vector<std::string> suffixes() const override { return suffixes_of(result_); }

  std::string file(std::string_view suffix) const override {
    std::optional<std::string> content = output_content(result_, suffix);
    if (!content) throw std::invalid_argument("the job has no file PREFIX" + std::string(suffix));
    return std::move(*content);
  }

  ReflectionTable reflections(std::string_view suffix) const override {
    if (!suffix.ends_with(".mtz"))
      throw std::invalid_argument("PREFIX" + std::string(suffix) + " is not an MTZ");
    return table_of_mtz(file(suffix));
  }

  MapView weighted_map() const override { return view_of(&ModelFit::weighted_map); }
  MapView difference_map() const override { return view_of(&ModelFit::difference_map); }

 private:
  MapView view_of(DensityMap ModelFit::* map) const {
    const ModelFit* fit = best_fit(result_);
    return fit != nullptr ? MapView{(fit->*map).size, (fit->*map).values} : MapView{};
  }

  Result result_;
};

}  // namespace

std::shared_ptr<const KeptOutputs> keep_outputs(Result result) {
  return std::make_shared<KeptResult>(std::move(result));
}

}  // namespace sixfold
