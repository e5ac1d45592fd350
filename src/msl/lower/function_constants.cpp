#include "msl/lower/function_constants.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.h"
#include "metalloid/error.h"
#include "msl/integer_constants.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

constexpr std::string_view query = "is_function_constant_defined";

std::optional<uint32_t> index_of(const Declaration& constant,
                                 const Program& source) {
  return evaluate_index(
      find_attribute(constant.nodes, "function_constant").value_or(NodeSpan()),
      source);
}

/// Follows aliases, and leaves the type unknown if it is no scalar or vector.
void read_type(NodeSpan nodes, const Program& program, int depth,
               FunctionConstant& constant) {
  const std::string prefix = has_word(nodes, "unsigned") ? "u" : "";
  for (const Node& node : nodes) {
    std::string word = node.is("size_t") ? "ulong" : node.text;
    if (word.ends_with("_t")) {
      word.resize(word.size() - 2);
    }
    if (const auto scalar = dtype_named(prefix + word)) {
      // It adds nothing to `short int` or `long int`.
      constant.dtype =
          node.is("int") ? constant.dtype.value_or(*scalar) : scalar;
    } else if (word.size() > 1 && word.back() >= '2' && word.back() <= '4' &&
               dtype_named(word.substr(0, word.size() - 1))) {
      constant.dtype = dtype_named(word.substr(0, word.size() - 1));
      constant.components = word.back() - '0';
    }
    for (const Item* item : program.named(node.text)) {
      if (item->declaration->kind == Declaration::Kind::alias && depth < 4) {
        read_type(item->declaration->nodes, program, depth + 1, constant);
      }
    }
  }
  if (!constant.dtype && !prefix.empty()) {
    constant.dtype = DType::uint32;
  }
}

FunctionConstant described(const Declaration& declaration,
                           const Program& source) {
  FunctionConstant constant{std::string(declaration.name()),
                            index_of(declaration, source)};
  read_type(NodeSpan(declaration.nodes).first(declaration.name_at), source, 0,
            constant);
  return constant;
}

/// The keys that can give the constant a value: its name and its index.
std::vector<std::string> keys_of(const Declaration& constant,
                                 const Program& source) {
  std::vector<std::string> keys = {std::string(constant.name())};
  if (const std::optional<uint32_t> index = index_of(constant, source)) {
    keys.push_back(std::to_string(*index));
  }
  return keys;
}

const Numbers* value_of(const Declaration& constant, const Context& context) {
  for (const std::string& key : keys_of(constant, context.source)) {
    if (const auto found = context.constants.find(key);
        found != context.constants.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

Nodes type_of(const Declaration& constant) {
  Nodes type = copy_of(NodeSpan(constant.nodes).first(constant.name_at));
  std::erase_if(type, [](const Node& node) {
    return node.is_any(
               {"constant", "const", "constexpr", "static", "inline"}) ||
           node.is(Group::attribute);
  });
  return type;
}

void add_uses(const Declaration& user, const NameSet& constants,
              const Context& context, ConstantUses& uses) {
  std::optional<Scope> scope;
  const auto is_constant = [&](const Node& node) {
    if (!constants.contains(node.text)) {
      return false;
    }
    if (!scope) {
      scope = Scope(context).inside(user);
    }
    return !scope->is_local_value(node.text);
  };
  const auto note_query = [&](NodeSpan nodes, size_t i) {
    if (is_constant(nodes[i])) {
      uses.queried.insert(nodes[i].text);
    }
  };
  for_each_node(user.nodes, [&](NodeSpan nodes, size_t i) {
    if (nodes[i].is(query)) {
      for_each_node(at(nodes, i + 1).children, note_query);
    } else if (!nodes[i].is(user.name()) && is_constant(nodes[i]) &&
               !at(nodes, i - 1).is_any({".", "->"})) {
      uses.read.insert(nodes[i].text);
    }
  });
}

std::string literal_of(const Number& number) {
  if (const auto* real = std::get_if<double>(&number.value)) {
    return formatted("__builtin_bit_cast(double, {}ul)",
                     std::bit_cast<uint64_t>(*real));
  }
  if (const auto* whole = std::get_if<int64_t>(&number.value)) {
    return formatted("long({}ul)", static_cast<uint64_t>(*whole));
  }
  const auto* flag = std::get_if<bool>(&number.value);
  return formatted("{}ul", flag != nullptr ? static_cast<uint64_t>(*flag)
                                           : std::get<uint64_t>(number.value));
}

bool fits(const Number& number, DType dtype) {
  if (dtype >= DType::float16) {
    return true;
  }
  const long double value = std::visit(
      [](auto x) { return static_cast<long double>(x); }, number.value);
  const bool is_signed = name_of(dtype).starts_with("int");
  const int bits =
      dtype == DType::boolean
          ? 1
          : static_cast<int>(size_bytes(dtype) * 8) - (is_signed ? 1 : 0);
  const long double end = std::ldexp(1.0L, bits);
  return value == std::floor(value) && value < end &&
         value >= (is_signed ? -end : 0);
}

void check_value(const Declaration& constant, const Numbers& value,
                 const Program& source) {
  const std::string type = to_text(type_of(constant));
  const FunctionConstant known = described(constant, source);
  const std::optional<DType> dtype = known.dtype;
  const size_t components = known.components;
  if (value.empty() || (dtype && value.size() != components)) {
    throw ArgumentError(
        formatted("[compile] Function constant '{}' is a {}, and was given {} "
                  "numbers. Give it {}.",
                  constant.name(), type, value.size(), components),
        value.size(), components);
  }
  for (const Number& number : value) {
    if (dtype && !fits(number, *dtype)) {
      throw ArgumentError(formatted(
          "[compile] Function constant '{}' is a {}, which cannot hold {}. "
          "Give it a value that fits, or widen its type.",
          constant.name(), type,
          std::visit([](auto x) { return formatted("{}", x); }, number.value)));
    }
  }
}

}  // namespace

bool is_function_constant(const Declaration& declaration) {
  return declaration.kind == Declaration::Kind::variable &&
         find_attribute(declaration.nodes, "function_constant");
}

std::vector<FunctionConstant> function_constants_of(const Program& program) {
  std::vector<FunctionConstant> constants;
  for (const Item& item : program.items) {
    if (is_function_constant(*item.declaration)) {
      constants.push_back(described(*item.declaration, program));
    }
  }
  return constants;
}

ConstantUses::ConstantUses(const Context& context) {
  NameSet constants;
  for (const Declaration* declaration : context.reach.all()) {
    if (is_function_constant(*declaration)) {
      constants.insert(declaration->name());
    }
  }
  if (constants.empty()) {
    return;
  }
  for (const Declaration* user : context.reach.all()) {
    add_uses(*user, constants, context, *this);
  }
}

void check_function_constants(const Context& context) {
  const ConstantUses uses(context);
  std::unordered_set<std::string> keys;
  std::string declared;
  std::string missing;
  for (const Item& item : context.source.items) {
    const Declaration& constant = *item.declaration;
    if (!is_function_constant(constant)) {
      continue;
    }
    std::ranges::copy(keys_of(constant, context.source),
                      std::inserter(keys, keys.end()));
    declared +=
        formatted("{}'{}'", declared.empty() ? "" : ", ", constant.name());
    if (context.reach.holds(constant) &&
        value_of(constant, context) == nullptr &&
        uses.read.contains(constant.name()) &&
        !uses.queried.contains(constant.name())) {
      missing +=
          formatted("{}'{}' ({})", missing.empty() ? "" : ", ", constant.name(),
                    place_of(constant.location(), context.source.files));
    }
  }
  for (const auto& [key, value] : context.constants) {
    if (!keys.contains(key)) {
      throw ArgumentError(formatted(
          "[compile] The source has no function constant '{}'. It declares {}.",
          key, declared.empty() ? "none" : declared));
    }
  }
  if (!missing.empty()) {
    throw ArgumentError(formatted(
        "[compile] The kernel needs a value for function constant {}. "
        "Give one in the constants, by name or by index.",
        missing));
  }
}

Nodes lower_function_constant(const Declaration& constant,
                              const ConstantUses& uses,
                              const Context& context) {
  const Numbers* value = value_of(constant, context);
  const Nodes type = type_of(constant);
  const NodeSpan name = only(constant.nodes[constant.name_at]);
  if (value == nullptr) {
    return uses.queried.contains(constant.name())
               ? code("constexpr $ $ = {};", {type, name})
               : Nodes();
  }
  check_value(constant, *value, context.source);
  std::string components;
  for (const Number& number : *value) {
    components += (components.empty() ? "" : ", ") + literal_of(number);
  }
  return code("constexpr $ $ = __type<$>($);",
              {type, name, type, code(components)});
}

void answer_constant_queries(Nodes& nodes, const Context& context) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].is(query) || !at(nodes, i + 1).is(Group::parens)) {
      answer_constant_queries(nodes[i].children, context);
      continue;
    }
    const NodeSpan argument = nodes[i + 1].children;
    const auto& named =
        context.source.named(at(argument, argument.size() - 1).text);
    const bool is_defined = std::ranges::any_of(named, [&](const Item* item) {
      return is_function_constant(*item->declaration) &&
             value_of(*item->declaration, context) != nullptr;
    });
    nodes[i].text = "bool";
    nodes[i + 1].children = code(is_defined ? "true" : "false");
  }
}

}  // namespace metalloid::msl
