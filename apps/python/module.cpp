// sixfold._core, which sixfold/_core.pyi describes. Paths and messages cross as bytes, since they need not be
// UTF-8, and gemmi's objects as the content of files, since Python's gemmi may be another build than ours.
#include <algorithm>
#include <cerrno>
#include <map>
#include <system_error>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>

#include "background_job.hpp"
#include "interrupts.hpp"
#include "sixfold/sixfold.hpp"

namespace sixfold::python {
namespace {

namespace nb = nanobind;

using Indices = nb::ndarray<const int, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;
using Values = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::vector<std::string> strings_of(const std::vector<nb::bytes>& words) {
  std::vector<std::string> strings(words.size());
  std::ranges::transform(words, strings.begin(), string_of);
  return strings;
}

template <typename Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// A copy that NumPy owns.
template <typename T, typename Order = nb::c_contig>
nb::object array_of(const T* values, std::initializer_list<std::size_t> shape) {
  return nb::ndarray<nb::numpy, T, Order>(const_cast<T*>(values), shape).cast(nb::rv_policy::copy);
}

nb::bytes mtz_of(const std::array<double, 6>& cell, const nb::bytes& space_group, const Indices& hkl,
                 const std::vector<std::tuple<std::string, char, Values>>& columns, double wavelength) {
  ReflectionTable table{.cell = cell, .space_group = string_of(space_group), .wavelength = wavelength};
  for (std::size_t row = 0; row < hkl.shape(0); ++row)
    table.hkl.push_back({hkl(row, 0), hkl(row, 1), hkl(row, 2)});
  for (const auto& [label, type, values] : columns)
    table.columns.push_back({label, type, {values.data(), values.data() + values.size()}});
  return bytes_of(without_gil([&] { return to_mtz(table); }));
}

nb::tuple reflections_of(const Answer& answer, const std::string& suffix) {
  const ReflectionTable table = without_gil([&] { return answer.outputs->reflections(suffix); });
  nb::list columns;
  for (const ReflectionColumn& column : table.columns)
    columns.append(
        nb::make_tuple(column.label, column.type, array_of(column.values.data(), {column.values.size()})));
  return nb::make_tuple(array_of(table.hkl.at(0).data(), {table.hkl.size(), 3}), columns, table.wavelength);
}

nb::dict maps_of(const Answer& answer) {
  nb::dict maps;
  for (const auto& [name, map] :
       {std::pair{"2fofc", answer.outputs->weighted_map()}, {"fofc", answer.outputs->difference_map()}}) {
    const auto along = [&](int axis) { return static_cast<std::size_t>(map.size[axis]); };
    if (!map.values.empty())
      maps[name] = array_of<float, nb::f_contig>(map.values.data(), {along(0), along(1), along(2)});
  }
  return maps;
}

void start_job(BackgroundJob* place, Solver& solver, const std::string& task, const nb::bytes& data,
               const std::vector<nb::bytes>& words, const std::vector<std::pair<nb::bytes, nb::bytes>>& files,
               bool with_progress) {
  static const std::map<std::string, decltype(&Solver::solve)> calls{{"solve", &Solver::solve},
                                                                     {"run", &Solver::run},
                                                                     {"validate", &Solver::validate},
                                                                     {"refine", &Solver::refine}};
  Problem problem{.data = string_of(data), .options = strings_of(words), .keep_outputs = true};
  for (const auto& [path, content] : files) problem.files[string_of(path)] = string_of(content);
  const auto call = calls.at(task);
  new (place) BackgroundJob([&solver, call, problem = std::move(problem)](
                                const Control& control) { return (solver.*call)(problem, control); },
                            with_progress);
}

nb::tuple news_of(BackgroundJob& job, double seconds) {
  const BackgroundJob::News news =
      without_gil([&] { return job.news(std::chrono::duration<double>(seconds)); });
  constexpr std::array kKinds{"progress", "message", "warning"};
  nb::list notices;
  for (const Notice& notice : news.notices)
    notices.append(nb::make_tuple(kKinds[static_cast<int>(notice.kind)], bytes_of(notice.text), notice.done));
  return nb::make_tuple(notices, news.finished);
}

nb::list cards_of(Solver& solver) {
  nb::list cards;
  for (const CardSummary& card : without_gil([&] { return solver.cards(); }))
    cards.append(nb::make_tuple(card.index, card.name, card.is_gpu, card.budget_bytes));
  return cards;
}

nb::list options_table() {
  nb::list options;
  for (const OptionSummary& option : known_options())
    options.append(nb::make_tuple(option.name, option.value, option.help, option.hardware));
  return options;
}

/// conda-forge's Python has no os.memfd_create.
int open_memory_file() {
  const int descriptor = memfd_create("sixfold", MFD_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category());
  return descriptor;
}

void bind_classes(nb::module_& module) {
  nb::class_<Solver>(module, "Solver", nb::is_final())
      .def("__init__",
           [](Solver* place, const std::vector<nb::bytes>& words) { new (place) Solver(strings_of(words)); })
      .def("cards", cards_of)
      .def("abandon", [](nb::handle self) { self.inc_ref(); });
  nb::class_<Answer>(module, "Answer", nb::is_final())
      .def_prop_ro("status", [](const Answer& answer) { return static_cast<int>(answer.status); })
      .def_prop_ro("failed", [](const Answer& answer) { return answer.outputs == nullptr; })
      .def_prop_ro("failure", [](const Answer& answer) { return bytes_of(answer.failure); })
      .def_ro("json", &Answer::json)
      .def("suffixes", [](const Answer& answer) { return answer.outputs->suffixes(); })
      .def("file",
           [](const Answer& answer, const std::string& suffix) {
             return bytes_of(without_gil([&] { return answer.outputs->file(suffix); }));
           })
      .def("reflections", reflections_of)
      .def("maps", maps_of);
  nb::class_<BackgroundJob>(module, "Job", nb::is_final())
      .def("__init__", start_job, nb::keep_alive<1, 2>())
      .def("news", news_of)
      .def("stop", &BackgroundJob::stop, WithoutGil())
      .def("answer", &BackgroundJob::answer, nb::rv_policy::copy);
}

}  // namespace
}  // namespace sixfold::python

NB_MODULE(_core, module) {
  using namespace sixfold::python;
  // Objects that a program still holds when it ends are no fault.
  nanobind::set_leak_warnings(false);
  bind_classes(module);
  module.def("version", sixfold::version);
  module.def("options", options_table);
  module.def("to_mtz", mtz_of);
  module.def("open_memory_file", open_memory_file);
  module.def("count_interrupts", count_interrupts);
  module.def("interrupts_counted", interrupts_counted);
}
