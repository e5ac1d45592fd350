#include "backend/cuda/fusion.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "backend/cuda/known_bits.h"
#include "base/format.h"

namespace metalloid::backend::cuda {
namespace {

using Registers = std::vector<std::string>;

/// Equal numbers stand for equal contents. A matrix and its transpose differ
/// in the lowest bit.
using Value = size_t;

// How prelude/metal/tensor_cores.h writes a product, and the note of a load: a
// copy that also names the lane's row, and whether that is in shared memory.
constexpr std::string_view note_table = "0xF0";
constexpr std::string_view product_prefix = "mma.sync.aligned.m16n8k8.row.col";
constexpr std::string_view unused_left = "ml_a";

/// sums += left * right. Each register of an operand is an 8x8 matrix.
struct Product {
  std::string types;
  /// For each 8 rows.
  std::vector<Registers> sums, left;
  Registers right;
  std::vector<Value> right_values;
};

struct PtxStep {
  PtxStatement* statement;
  Registers written, read;
  std::optional<Product> product;
};

void append(Registers& to, const Registers& more) {
  to.insert(to.end(), more.begin(), more.end());
}

std::string listed(const Registers& registers) {
  std::string list;
  for (const std::string& name : registers) {
    list += list.empty() ? name : ", " + name;
  }
  return list;
}

std::string text_of(const Product& product) {
  const bool is_full = product.sums.size() == 2;
  Registers left;
  for (size_t k = 0; k < product.right.size(); ++k) {
    left.push_back(product.left[0][k]);
    left.emplace_back(is_full ? product.left[1][k] : unused_left);
  }
  return formatted(
      "mma.sync.aligned.m16n8k{0}.row.col{1} {{{2}, {3}}}, {{{4}}}, {{{5}}}, "
      "{{{2}, {6}}}",
      8 * product.right.size(), product.types, listed(product.sums[0]),
      is_full ? listed(product.sums[1]) : "ml_d0, ml_d1", listed(left),
      listed(product.right),
      is_full ? listed(product.sums[1]) : "ml_c0, ml_c1");
}

void set_product(PtxStep& step, Product product) {
  step.written.clear();
  step.read = product.right;
  for (size_t rows = 0; rows < product.sums.size(); ++rows) {
    append(step.written, product.sums[rows]);
    append(step.read, product.left[rows]);
  }
  step.product = std::move(product);
}

/// A first operand counts as written, which for a store errs on the safe side.
PtxStep step_of(PtxStatement& statement) {
  const std::vector<Registers> operands = statement.operands();
  PtxStep step{&statement, operands[0]};
  for (const Registers& operand : std::span(operands).subspan(1)) {
    append(step.read, operand);
  }
  const std::string_view opcode = statement.opcode();
  if (opcode.starts_with(product_prefix) && operands.size() == 4 &&
      operands[1].back() == unused_left &&
      std::equal(operands[0].begin(), operands[0].begin() + 2,
                 operands[3].begin())) {
    set_product(step, {std::string(opcode.substr(product_prefix.size())),
                       {{operands[0][0], operands[0][1]}},
                       {{operands[1][0]}},
                       operands[2]});
  }
  return step;
}

/// Instructions with no label or jump among them.
class Block {
 public:
  Block(std::span<PtxStatement> statements, const KnownBits& known)
      : known_(known) {
    for (PtxStatement& statement : statements) {
      steps_.push_back(step_of(statement));
    }
  }

  bool fuse() {
    number_values();
    join_each(Along::depth);
    join_each(Along::rows);
    return has_changed_;
  }

 private:
  enum class Along { depth, rows };

  /// One that `ldmatrix` can repeat.
  struct Load {
    PtxStep* note;
    std::string row;
  };

  Value value_of(const std::string& name) {
    if (!values_.contains(name)) {
      hold(name, next_value_ += 2);
    }
    return values_[name];
  }

  void hold(const std::string& name, Value value) {
    values_[name] = value;
    if (!is_held(value)) {
      holders_[value] = name;
    }
  }

  bool is_held(Value value) const {
    const auto holder = holders_.find(value);
    return holder != holders_.end() && values_.at(holder->second) == value;
  }

  void number_values() {
    for (PtxStep& step : steps_) {
      const std::string_view opcode = step.statement->opcode();
      // Other names are an asm's own, and may go out of scope.
      const bool is_plain =
          step.written.size() == 1 && step.written[0].starts_with('%');
      const bool is_unary = is_plain && step.read.size() == 1;
      for (const std::string& name : step.read) {
        value_of(name);
      }
      if (is_unary && opcode == "mov.b32" && step.read[0].starts_with("%r")) {
        hold(step.written[0], value_of(step.read[0]));
      } else if (is_unary && opcode.starts_with("movmatrix.")) {
        transpose(step);
      } else if (is_plain && opcode == "lop3.b32" &&
                 step.read.back() == note_table) {
        note_load(step);
      } else {
        if (step.product) {
          step.product->right_values = {value_of(step.product->right[0])};
        }
        for (const std::string& name : step.written) {
          hold(name, next_value_ += 2);
        }
      }
    }
  }

  void note_load(PtxStep& step) {
    const Value tile = value_of(step.read[0]);
    if (known_.is_one(step.read[2]) && known_.is_multiple_of_16(step.read[1]) &&
        step.read[1] != step.written[0]) {
      loads_[tile] = {&step, step.read[1]};
    }
    rewrite(step, formatted("mov.b32 {}, {}", step.written[0], step.read[0]));
    hold(step.written[0], tile);
  }

  void transpose(PtxStep& step) {
    const std::string target = step.written[0];
    const Value tile = value_of(step.read[0]);
    const auto load = loads_.find(tile);
    if (is_held(tile ^ 1)) {
      step.read = {holders_[tile ^ 1]};
      rewrite(step, formatted("mov.b32 {}, {}", target, step.read[0]));
    } else if (load != loads_.end() && !values_.contains(target)) {
      // The block has not used the target, so it can be written earlier.
      PtxStep& note = *load->second.note;
      rewrite(note,
              formatted("{}; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 "
                        "{{{}}}, [{}]",
                        note.statement->text, target, load->second.row));
      note.written.push_back(target);
      remove(step);
    }
    hold(target, tile ^ 1);
  }

  /// What two products must have in common to be joined.
  static std::string key_of(const Product& product, Along along) {
    std::string key = product.types;
    if (along == Along::depth) {
      return key + listed(product.sums[0]);
    }
    for (const Value value : product.right_values) {
      key += formatted(" {}", value);
    }
    return key;
  }

  /// The earlier of two products moves down to the later.
  void join_each(Along along) {
    std::map<std::string, const PtxStep*> last_write, last_read;
    std::map<std::string, PtxStep*> waiting;
    const auto note = [](auto& last, const Registers& names,
                         const PtxStep& step) {
      for (const std::string& name : names) {
        last[name] = &step;
      }
    };
    const auto is_before = [](const auto& last, const std::string& name,
                              const PtxStep* step) {
      const auto found = last.find(name);
      return found == last.end() || found->second < step;
    };
    const auto may_move = [&](const PtxStep* step) {
      const auto keeps_input = [&](const std::string& name) {
        return is_before(last_write, name, step);
      };
      const auto keeps_sum = [&](const std::string& name) {
        return last_write[name] == step && is_before(last_read, name, step);
      };
      return std::ranges::all_of(step->read, keeps_input) &&
             std::ranges::all_of(step->written, keeps_sum);
    };
    for (PtxStep& step : steps_) {
      note(last_read, step.read, step);
      if (along == Along::rows) {
        note(last_write, step.written, step);
      }
      if (step.product) {
        PtxStep*& earlier = waiting[key_of(*step.product, along)];
        if (earlier != nullptr && may_move(earlier)) {
          join(*std::exchange(earlier, nullptr), step, along);
          note(last_read, step.read, step);
        } else {
          earlier = &step;
        }
      }
      note(last_write, step.written, step);
    }
  }

  void join(PtxStep& earlier, PtxStep& later, Along along) {
    Product both = std::move(earlier.product).value();
    const Product& second = later.product.value();
    if (along == Along::depth) {
      append(both.left[0], second.left[0]);
      append(both.right, second.right);
      both.right_values.push_back(second.right_values[0]);
    } else {
      both.sums.push_back(second.sums[0]);
      both.left.push_back(second.left[0]);
    }
    remove(earlier);
    rewrite(later, text_of(both));
    set_product(later, std::move(both));
  }

  void remove(PtxStep& step) {
    rewrite(step, "");
    step = {step.statement};
  }

  void rewrite(const PtxStep& step, std::string text) {
    step.statement->text = std::move(text);
    has_changed_ = true;
  }

  const KnownBits& known_;
  std::vector<PtxStep> steps_;
  std::map<std::string, Value> values_;
  std::map<Value, std::string> holders_;
  std::map<Value, Load> loads_;
  Value next_value_ = 0;
  bool has_changed_ = false;
};

}  // namespace

bool fuse_products(std::vector<PtxStatement>& statements) {
  const KnownBits known(statements);
  bool has_changed = false;
  for (auto start = statements.begin(); start != statements.end();) {
    const auto end =
        std::find_if(start + 1, statements.end(),
                     [](const auto& each) { return each.breaks_block(); });
    has_changed |= Block({start, end}, known).fuse();
    start = end;
  }
  return has_changed;
}

}  // namespace metalloid::backend::cuda
