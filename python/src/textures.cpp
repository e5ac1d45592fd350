#include "textures.h"

#include <nanobind/stl/string_view.h>

#include "metalloid/detail/resources.h"
#include "values.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

constexpr const char* sampler_doc =
    R"(What a `sampler` parameter is given. The names and defaults are MSL's.

address is one mode, or one for each of x, y and z. min_filter takes the place of
filter where the kernel asks for a level above 0.)";

template <class Setting>
Setting setting_from(nb::handle given, std::string_view argument) {
  Setting setting{};
  if (!nb::isinstance<nb::str>(given) ||
      !detail::set_by_name(setting, nb::cast<std::string_view>(given))) {
    std::string names;
    for (const std::string_view name : detail::names_of(setting)) {
      names += (names.empty() ? "'" : ", '") + std::string(name) + "'";
    }
    Subject{"sampler", argument}.refuse("is " + describe(given) +
                                        ". Give one of " + names + ".");
  }
  return setting;
}

void make_sampler(Sampler* self, nb::handle filter, nb::handle address,
                  nb::handle coord, nb::handle border_color,
                  nb::handle min_filter) {
  Sampler sampler = {.filter = setting_from<Sampler::Filter>(filter, "filter"),
                     .border_color = setting_from<Sampler::BorderColor>(
                         border_color, "border_color"),
                     .coord = setting_from<Sampler::Coord>(coord, "coord")};
  if (!min_filter.is_none()) {
    sampler.min_filter =
        setting_from<Sampler::Filter>(min_filter, "min_filter");
  }
  const bool is_list =
      nb::isinstance<nb::tuple>(address) || nb::isinstance<nb::list>(address);
  if (is_list && nb::len(address) <= sampler.axis_addresses.size()) {
    size_t axis = 0;
    for (const nb::handle mode : address) {
      sampler.axis_addresses.at(axis++) =
          setting_from<Sampler::Address>(mode, "address");
    }
  } else {
    sampler.address = setting_from<Sampler::Address>(address, "address");
  }
  // Settings that do not go together are refused here, not at the launch.
  [[maybe_unused]] const Argument checked = sampler;
  new (self) Sampler(sampler);
}

}  // namespace

std::string format_of_texture(nb::handle view) {
  const nb::object format = nb::getattr(view, "format", nb::none());
  return format.is_none() ? "" : nb::str(format).c_str();
}

void bind_textures(nb::module_& module) {
  nb::class_<Sampler>(module, "Sampler", sampler_doc)
      .def("__init__", make_sampler, nb::kw_only(), "filter"_a = "nearest",
           "address"_a = "clamp_to_edge", "coord"_a = "normalized",
           "border_color"_a = "transparent_black", "min_filter"_a = nb::none());
  module.def("check_format_name", detail::check_format_name);
}

}  // namespace metalloid::python
