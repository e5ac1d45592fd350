#include "compiler/frontend/reflection.h"

#include <set>

#include "base/format.h"
#include "compiler/frontend/fields.h"
#include "compiler/frontend/scalar_types.h"
#include "compiler/frontend/textures/resource_types.h"

namespace metalloid::compiler {
namespace {

using msl::AddressSpace;
using msl::BuiltIn;

AddressSpace space_of(clang::QualType type) {
  switch (type.getAddressSpace()) {
    case clang::LangAS::opencl_global:
      return AddressSpace::device;
    case clang::LangAS::opencl_constant:
      return AddressSpace::constant;
    case clang::LangAS::opencl_local:
      return AddressSpace::threadgroup;
    default:
      return AddressSpace::thread;
  }
}

bool holds_pointers(clang::QualType type) {
  const clang::Type* element = type->getBaseElementTypeUnsafe();
  const auto* record = element->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) {
    return element->isPointerType() || element->isReferenceType();
  }
  const auto holds = [](const auto& part) {
    return holds_pointers(part.getType());
  };
  return llvm::any_of(llvm::make_pointee_range(record->fields()), holds) ||
         llvm::any_of(record->bases(), holds);
}

class Reflector {
 public:
  Reflector(ParsedKernel& kernel, msl::Entry& entry)
      : unit_(*kernel.unit),
        context_(unit_.sema().Context),
        function_(*kernel.function),
        entry_(entry) {}

  void run() {
    if (!function_.getReturnType()->isVoidType()) {
      unit_.fail(function_.getLocation(),
                 "a kernel returns void. Write its results to a buffer");
    }
    for (const clang::ParmVarDecl* parameter : function_.parameters()) {
      entry_.parameters.push_back(read(*parameter));
    }
    number_slots("buffer", msl::has_buffer_slot);
    number_slots("texture", msl::is_texture);
    number_slots("sampler", msl::is_sampler);
    number_slots("threadgroup", msl::is_host_sized_memory);
    entry_.max_group_size =
        number_in(function_, "max_total_threads_per_threadgroup").value_or(0);
    read_required_size();
    append_layouts(entry_);
  }

 private:
  /// Nothing unless it is a constant from 0 up.
  std::optional<uint32_t> value_of(const clang::Expr& argument) const {
    clang::Expr::EvalResult result;
    if (!argument.EvaluateAsInt(result, context_) ||
        result.Val.getInt().isNegative() ||
        result.Val.getInt().getActiveBits() > 31) {
      return std::nullopt;
    }
    return result.Val.getInt().getZExtValue();
  }

  void read_required_size() {
    const clang::AnnotateAttr* attribute =
        attribute_of(function_, "required_threads_per_threadgroup");
    if (attribute == nullptr) {
      return;
    }
    llvm::SmallVector<uint64_t> size;
    for (const clang::Expr* argument : attribute->args()) {
      size.push_back(value_of(*argument).value_or(0));
    }
    if (size.empty() || size.size() > 3 || llvm::is_contained(size, 0)) {
      unit_.fail(attribute->getLocation(),
                 "[[required_threads_per_threadgroup]] takes up to three "
                 "constant integers, from 1 up");
    }
    size.resize(3, 1);
    llvm::copy(size, entry_.required_group_size.begin());
  }

  std::optional<uint32_t> number_in(const clang::Decl& declaration,
                                    llvm::StringRef name) {
    const clang::AnnotateAttr* attribute = attribute_of(declaration, name);
    if (attribute == nullptr) {
      return std::nullopt;
    }
    const std::optional<uint32_t> number =
        attribute->args_size() == 1 ? value_of(**attribute->args_begin())
                                    : std::nullopt;
    if (!number) {
      unit_.fail(attribute->getLocation(),
                 formatted("[[{}]] takes one constant integer, from 0 up",
                           name.str()));
    }
    return number;
  }

  std::string text_of(const clang::ParmVarDecl& parameter) const {
    const Tokens& tokens = unit_.tokens();
    const TokenRange range = tokens_of(unit_, parameter);
    std::string text;
    for (size_t at = range.begin; at < range.end; ++at) {
      if (tokens.opens_attribute(at)) {
        at = tokens.partner(at);
        continue;
      }
      const bool is_apart =
          tokens[at].hasLeadingSpace() || tokens[at].isAtStartOfLine() ||
          (!tokens.word(at).empty() && !tokens.word(at - 1).empty());
      text += (is_apart && !text.empty() ? " " : "") + tokens.spelling(at);
    }
    return text;
  }

  std::optional<BuiltIn> built_in_of(const clang::ParmVarDecl& parameter) {
    std::optional<BuiltIn> built_in;
    for (const auto* each : parameter.specific_attrs<clang::AnnotateAttr>()) {
      const llvm::StringRef name = name_of(*each);
      if (const auto found = msl::built_in_named(name)) {
        built_in = found;
      } else if (!llvm::is_contained(
                     {"", "buffer", "threadgroup", "function_constant"},
                     name) &&
                 !(llvm::is_contained({"texture", "sampler"}, name) &&
                   holds_resources(parameter.getType()))) {
        unit_.fail(each->getLocation(),
                   formatted("[[{}]] is not supported on a kernel's parameter. "
                             "Use buffers, threadgroup memory and the thread "
                             "built-ins",
                             name.str()));
      }
    }
    return built_in;
  }

  msl::EntryParameter read(const clang::ParmVarDecl& declared) {
    const clang::QualType type = declared.getType();
    const clang::QualType referent = type->getPointeeType();
    msl::EntryParameter parameter = {
        .name = declared.getName().empty()
                    ? formatted("argument{}", entry_.parameters.size())
                    : declared.getNameAsString(),
        .declaration = text_of(declared),
        .place = place_of(context_.getSourceManager(), declared.getBeginLoc()),
        .built_in = built_in_of(declared)};
    if (parameter.built_in) {
      parameter.type = described(context_, type);
    } else if (!referent.isNull() && has_space(referent)) {
      unit_.sema().isCompleteType(declared.getLocation(), referent);
      unit_.messages().throw_errors();
      parameter.type = described(context_, referent);
      parameter.space = space_of(referent);
      parameter.is_reference = type->isReferenceType();
      parameter.holds_addresses = holds_pointers(referent);
      parameter.fields = fields_of(context_, referent);
    } else if (!describe_resource(context_, type, parameter)) {
      unit_.fail(
          declared.getLocation(),
          formatted("a launch cannot supply '{}'. Make it a pointer or "
                    "reference to device, constant or threadgroup memory, or "
                    "give it a built-in's attribute such as "
                    "[[thread_position_in_grid]]",
                    parameter.declaration));
    }
    parameter.type.is_enabled =
        number_in(declared, "function_constant").value_or(1) != 0;
    if (parameter.built_in) {
      check_built_in(declared, parameter, *parameter.built_in);
    }
    return parameter;
  }

  void check_built_in(const clang::ParmVarDecl& declared,
                      const msl::EntryParameter& parameter, BuiltIn built_in) {
    const msl::ParameterType& type = parameter.type;
    const clang::SourceLocation location = declared.getLocation();
    const std::string described =
        formatted("'{}' [[{}]]", parameter.declaration, msl::name_of(built_in));
    const clang::QualType written = declared.getType();
    if (!llvm::is_contained({DType::uint16, DType::uint32, DType::uint64},
                            type.dtype) ||
        written->isRecordType() ||
        type.components > (has_axes(built_in) ? 3 : 1)) {
      unit_.fail(
          location,
          formatted(
              "{} has a type that this built-in cannot have. Use "
              "ushort, uint or ulong{}",
              described,
              has_axes(built_in) ? ", or a vector of 2 or 3 of them" : ""));
    }
    if (type.dtype == DType::uint64) {
      doubt(location, described + " has 64 bits", "use uint");
    } else if (built_in == BuiltIn::grid_size ||
               built_in == BuiltIn::grid_origin) {
      doubt(location, described + " describes only a stage-in region there",
            "use threads_per_grid");
    }
    if (!type.is_enabled) {
      return;
    }
    if (has_axes(built_in) &&
        axes_.value_or(type.components) != type.components) {
      doubt(location,
            "the built-ins with axes are not all scalars, or all vectors of "
            "one length",
            "give them one type");
    }
    axes_ = has_axes(built_in) && !axes_ ? type.components : axes_;
    const BuiltIn meaning = built_in == BuiltIn::thread_execution_width
                                ? BuiltIn::threads_per_simdgroup
                                : built_in;
    if (!built_ins_.insert(meaning).second) {
      doubt(location, described + " repeats another built-in",
            "keep one of the two");
    }
  }

  void doubt(clang::SourceLocation location, std::string cause,
             std::string remedy) {
    entry_.unportable.push_back(unportable_at(context_.getSourceManager(),
                                              location, std::move(cause),
                                              std::move(remedy)));
  }

  /// Those without an index take the lowest ones that are free, in order.
  void number_slots(llvm::StringRef attribute,
                    bool (*has_slot)(const msl::EntryParameter&)) {
    std::set<uint32_t> taken;
    std::set<uint32_t> enabled;
    std::vector<msl::EntryParameter*> unnumbered;
    for (auto [parameter, declared] :
         llvm::zip(entry_.parameters, function_.parameters())) {
      if (!has_slot(parameter)) {
        continue;
      }
      const std::optional<uint32_t> index = number_in(*declared, attribute);
      if (!index) {
        unnumbered.push_back(&parameter);
        continue;
      }
      parameter.index = *index;
      taken.insert(*index);
      if (parameter.type.is_enabled && !enabled.insert(*index).second) {
        doubt(
            declared->getLocation(),
            formatted("two parameters are [[{}({})]]", attribute.str(), *index),
            "give each its own index");
      }
    }
    uint32_t next = 0;
    for (msl::EntryParameter* parameter : unnumbered) {
      while (taken.contains(next)) {
        ++next;
      }
      parameter->index = next++;
    }
  }

  Unit& unit_;
  clang::ASTContext& context_;
  const clang::FunctionDecl& function_;
  msl::Entry& entry_;
  std::optional<uint32_t> axes_;
  std::set<BuiltIn> built_ins_;
};

}  // namespace

bool has_axes(BuiltIn built_in) {
  return built_in <= BuiltIn::dispatch_threads_per_threadgroup &&
         built_in != BuiltIn::thread_index_in_threadgroup;
}

TokenRange tokens_of(const Unit& unit, const clang::ParmVarDecl& parameter) {
  const Tokens& tokens = unit.tokens();
  const size_t begin = unit.token_of(parameter.getBeginLoc()).value_or(0);
  const auto last = [&](clang::SourceLocation location) {
    return unit.token_of(location).value_or(begin);
  };
  size_t end = last(parameter.getEndLoc()) + 1;
  if (!parameter.getName().empty()) {
    end = std::max(end, last(parameter.getLocation()) + 1);
  }
  while (tokens[end].is(clang::tok::l_square) && !tokens.opens_attribute(end)) {
    end = tokens.partner(end) + 1;
  }
  return {begin, end};
}

msl::Entry reflect(ParsedKernel& kernel, const Reach& reach,
                   const std::string& name) {
  msl::Entry entry = {.name = name, .unportable = reach.unportable};
  entry.traits.uses_double = reach.uses_double;
  Reflector(kernel, entry).run();
  return entry;
}

}  // namespace metalloid::compiler
