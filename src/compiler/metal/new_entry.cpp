#include "compiler/metal/new_entry.h"

#include <clang/AST/DeclTemplate.h>

#include <set>

#include "base/format.h"
#include "compiler/frontend/reflection.h"
#include "compiler/metal/selection.h"
#include "compiler/metal/template_arguments.h"
#include "compiler/resources.h"

namespace metalloid::compiler::metal {
namespace {

using msl::BuiltIn;

/// The text that leads from one scope into a namespace within it, and back.
struct Detour {
  Detour(const clang::DeclContext& from, const clang::DeclContext& to) {
    for (const clang::DeclContext* scope = &to; !scope->Encloses(&from);
         scope = scope->getParent()) {
      if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope)) {
        opening.insert(0, formatted("{}namespace {} {{ ",
                                    space->isInline() ? "inline " : "",
                                    space->getName().str()));
        closing += '}';
      }
    }
  }

  std::string opening;
  std::string closing;
};

std::string host_name_attribute() {
  return formatted("[[host_name(\"{}\")]]", msl::metal_entry_name);
}

/// The kernel's built-ins, in terms of the table and of Metal's own.
class BuiltIns {
 public:
  std::string value_of(BuiltIn built_in, const msl::ParameterType& type) {
    const std::string_view scalar = msl_name_of(type.dtype.value());
    std::string values;
    for (uint32_t axis = 0; axis < type.components; ++axis) {
      values += formatted("{}{}({})", axis == 0 ? "" : ", ", scalar,
                          on_axis(built_in, axis));
    }
    return type.components == 1
               ? values
               : formatted("{}{}({})", scalar, type.components, values);
  }

  /// Those of Metal's own that the values need, each with a comma.
  std::string parameters;

 private:
  std::string on_axis(BuiltIn built_in, uint32_t axis) {
    const auto table = [&](std::string_view field) {
      return formatted("metalloid_table.{}[{}]", field, axis);
    };
    switch (built_in) {
      case BuiltIn::thread_position_in_grid:
        return table("first_thread") + " + " + native(built_in, axis);
      case BuiltIn::threadgroup_position_in_grid:
        return table("first_group") + " + " + native(built_in, axis);
      case BuiltIn::threads_per_grid:
      case BuiltIn::grid_size:
        return table("threads");
      case BuiltIn::threadgroups_per_grid:
        return table("groups");
      case BuiltIn::grid_origin:
        return "0";
      default:
        return native(built_in, axis);
    }
  }

  /// Metal wants one width for all of a kernel's built-ins that have axes.
  std::string native(BuiltIn built_in, uint32_t axis) {
    const std::string_view name = name_of(built_in);
    if (declared_.insert(built_in).second) {
      parameters += formatted("{0} metalloid_{1} [[{1}]], ",
                              has_axes(built_in) ? "uint3" : "uint", name);
    }
    return has_axes(built_in) ? formatted("metalloid_{}.{}", name, "xyz"[axis])
                              : formatted("metalloid_{}", name);
  }

  std::set<BuiltIn> declared_;
};

class EntryWriter {
 public:
  EntryWriter(Writer& writer, ParsedKernel& kernel, const msl::Entry& entry,
              const msl::MetalRequest& request)
      : writer_(writer),
        unit_(*kernel.unit),
        tokens_(unit_.tokens()),
        definition_(definition_of(kernel)),
        entry_(entry),
        request_(request) {
    if (llvm::any_of(definition_.parameters(),
                     std::mem_fn(&clang::ParmVarDecl::isParameterPack))) {
      unit_.fail(definition_.getLocation(),
                 "this launch needs a new entry on Metal, which cannot be "
                 "written for a pack of parameters. Declare each by itself");
    }
  }

  void write() {
    const Detour detour(
        *definition_.getLexicalDeclContext()->getEnclosingNamespaceContext(),
        *definition_.getEnclosingNamespaceContext());
    writer_.move_to(token_at(definition_.getLocation()));
    writer_.write(detour.opening + table_definition());
    write_head();
    const std::vector<Local> locals = write_parameters();
    writer_.write("{");
    for (const Local& local : locals) {
      write_declarator(*local.parameter);
      writer_.write(formatted("= {};", local.value));
    }
    const size_t body = token_at(definition_.getBody()->getBeginLoc());
    writer_.write(TokenRange{body, tokens_.partner(body) + 1});
    writer_.write("}" + detour.closing);
  }

 private:
  /// Stands in for a parameter that Metal cannot supply.
  struct Local {
    const clang::ParmVarDecl* parameter;
    std::string value;
  };

  size_t token_at(clang::SourceLocation location) const {
    // The parser takes `>>` as two tokens.
    const std::optional<size_t> token = unit_.token_of(location);
    return token ? *token
                 : unit_.token_of(location.getLocWithOffset(-1)).value();
  }

  bool is_indirect(size_t index) const {
    return llvm::is_contained(request_.indirect_buffers, index);
  }

  std::string table_definition() const {
    std::string addresses;
    for (const uint32_t index : request_.indirect_buffers) {
      const bool is_constant =
          entry_.parameters.at(index).space == msl::AddressSpace::constant;
      addresses += formatted("{} char* p{}; ",
                             is_constant ? "constant" : "device", index);
    }
    return formatted(
        "struct MetalloidTable {{ ulong first_thread[3]; ulong first_group[3]; "
        "ulong threads[3]; ulong groups[3]; {}}};",
        addresses);
  }

  void write_head() {
    if (const auto* generic = definition_.getDescribedFunctionTemplate()) {
      const clang::TemplateParameterList& list =
          *generic->getTemplateParameters();
      writer_.write(TokenRange{token_at(list.getTemplateLoc()),
                               token_at(list.getRAngleLoc()) + 1});
    } else {
      writer_.write(host_name_attribute());
    }
    if (entry_.max_group_size != 0) {
      writer_.write(formatted("[[max_total_threads_per_threadgroup({})]]",
                              entry_.max_group_size));
    }
    if (const auto [x, y, z] = entry_.required_group_size; x != 0) {
      writer_.write(formatted(
          "[[required_threads_per_threadgroup({}, {}, {})]]", x, y, z));
    }
    writer_.write(formatted("kernel void {}(", msl::metal_entry_name));
  }

  std::vector<Local> write_parameters() {
    std::vector<Local> locals;
    BuiltIns built_ins;
    for (auto [index, declared] : llvm::enumerate(definition_.parameters())) {
      const msl::EntryParameter& parameter = entry_.parameters.at(index);
      if (declared->getName().empty()) {
        continue;
      }
      if (parameter.built_in) {
        locals.push_back({declared, built_ins.value_of(*parameter.built_in,
                                                       parameter.type)});
      } else if (is_indirect(index)) {
        locals.push_back(
            {declared, formatted("{0}reinterpret_cast<decltype({1}{2})>("
                                 "metalloid_table.p{3})",
                                 parameter.is_reference ? "*" : "",
                                 parameter.is_reference ? "&" : "",
                                 parameter.name, index)});
      } else {
        write_direct(*declared, parameter);
      }
    }
    writer_.write(
        formatted("{}constant MetalloidTable& metalloid_table [[buffer({})]])",
                  built_ins.parameters, request_.table_slot));
    return locals;
  }

  /// Its index is written out, since others may have left the list.
  void write_direct(const clang::ParmVarDecl& declared,
                    const msl::EntryParameter& parameter) {
    write_declarator(declared);
    writer_.write(formatted("[[{}({})",
                            is_texture(parameter)   ? "texture"
                            : is_sampler(parameter) ? "sampler"
                            : is_buffer(parameter)  ? "buffer"
                                                    : "threadgroup",
                            parameter.index));
    if (const auto* condition = attribute_of(declared, "function_constant")) {
      const size_t name = token_at(condition->getLocation());
      writer_.write(",");
      writer_.write(TokenRange{name, tokens_.partner(name + 1) + 1});
    }
    writer_.write("]],");
  }

  /// Without attributes, and with `(*x)` for `x[]`, so that it suits a local.
  void write_declarator(const clang::ParmVarDecl& declared) {
    const size_t name = token_at(declared.getLocation());
    const TokenRange range = tokens_of(unit_, declared);
    size_t after_name = name + 1;
    while (tokens_.opens_attribute(after_name)) {
      after_name = tokens_.partner(after_name) + 1;
    }
    for (size_t at = range.begin; at < range.end; ++at) {
      if (tokens_.opens_attribute(at)) {
        at = tokens_.partner(at);
      } else if (at == name && tokens_[after_name].is(clang::tok::l_square)) {
        writer_.write(formatted("(*{})", declared.getName().str()));
        at = tokens_.partner(after_name);
      } else {
        writer_.write(TokenRange{at, at + 1});
      }
    }
  }

  Writer& writer_;
  Unit& unit_;
  const Tokens& tokens_;
  const clang::FunctionDecl& definition_;
  const msl::Entry& entry_;
  const msl::MetalRequest& request_;
};

}  // namespace

void write_new_entry(Writer& writer, ParsedKernel& kernel,
                     const msl::Entry& entry,
                     const msl::MetalRequest& request) {
  EntryWriter(writer, kernel, entry, request).write();
}

void instantiate_new_entry(Writer& writer, ParsedKernel& kernel) {
  const clang::FunctionDecl& function = *kernel.function;
  if (function.isTemplateInstantiation()) {
    const Detour detour(*function.getTranslationUnitDecl(),
                        *function.getEnclosingNamespaceContext());
    writer.write(formatted(
        "{0}template {1} kernel decltype({2}{3}) {2}{3}; {4}", detour.opening,
        host_name_attribute(), msl::metal_entry_name,
        template_arguments_of(*kernel.unit, function), detour.closing));
  }
}

}  // namespace metalloid::compiler::metal
