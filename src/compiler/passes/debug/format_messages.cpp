// Rewrites each message in terms that C and CUDA both know. A vector becomes
// its components, and each value takes 8 bytes and the type that its conversion
// names, so that no format can read what is not there. The call goes into a
// function of its own, since few passes know of variadic ones.
//
//   call @__msl_print(i32 3, "at %v2u", <2 x i32> %p)
//   =>
//   call @msl_print(i64 %p.x, i64 %p.y)
//   define @msl_print(i64 %0, i64 %1) noinline
//     call @__msl_print(i32 2, "at %llu,%llu\n", i64 %0, i64 %1)

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/Regex.h>

#include "base/format.h"
#include "compiler/passes/debug/debug.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler::debug {
namespace {

// CUDA's printf takes no more.
constexpr size_t max_values = 32;
constexpr unsigned first_value = 2;

class Message {
 public:
  explicit Message(llvm::CallInst& call) : call_(call), builder_(&call) {}

  void rewrite() {
    llvm::StringRef rest;
    if (!llvm::getConstantStringInfo(call_.getArgOperand(1), rest)) {
      fail("its format is not one string literal. Give each its own call");
    }
    for (size_t at = rest.find('%'); at != llvm::StringRef::npos;
         at = rest.find('%')) {
      format_ += rest.take_front(at);
      rest = add_conversion(rest.drop_front(at));
    }
    format_ += rest;
    const bool is_log =
        !llvm::cast<llvm::ConstantInt>(call_.getArgOperand(0))->isZero();
    format_ += is_log && !format_.ends_with('\n') ? "\n" : "";
    builder_.CreateCall(printer(is_log ? 2 : 1), values_);
    call_.eraseFromParent();
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    const llvm::DILocation* place = call_.getDebugLoc();
    throw CompileError(
        formatted("{}:{}: error: this cannot be printed, since {}.",
                  place != nullptr ? place->getFilename().str() : "<source>",
                  place != nullptr ? place->getLine() : 0, cause));
  }

  /// Gives the text after it.
  llvm::StringRef add_conversion(llvm::StringRef text) {
    // `os_log` may have a note such as {public} first.
    static const llvm::Regex form(
        "^%(\\{[^}]*\\})?([-+ #0]*[0-9]{0,3}(\\.[0-9]{0,3})?)(v[0-9]+)?"
        "(hh|hl|h|ll|l|z|t|j)?([diouxXfFeEgGaAcsp%])");
    llvm::SmallVector<llvm::StringRef, 7> parts;
    if (!form.match(text, &parts)) {
      fail(formatted(
          "'{}' starts no conversion. Use such as %d, %8.3f or %v4hlf",
          text.take_front(8).str()));
    }
    const char kind = parts[6][0];
    if (kind == '%') {
      format_ += "%%";
      return text.drop_front(parts[0].size());
    }
    if (next_ == call_.arg_size()) {
      fail(formatted("'{}' has no value. Give one for each conversion",
                     parts[0].str()));
    }
    llvm::Value* value = call_.getArgOperand(next_++);
    const auto* vector =
        llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    const unsigned count = vector != nullptr ? vector->getNumElements() : 1;
    for (unsigned index = 0; index < count; ++index) {
      format_ += index == 0 ? "%" : ",%";
      format_ += parts[2];
      format_ += llvm::StringRef("diouxX").contains(kind) ? "ll" : "";
      format_ += kind == 'F' ? 'f' : kind;
      values_.push_back(converted(
          vector != nullptr ? builder_.CreateExtractElement(value, index)
                            : value,
          kind, parts[5]));
    }
    if (values_.size() > max_values) {
      fail(formatted("it has over {} values. Use several calls", max_values));
    }
    return text.drop_front(parts[0].size());
  }

  llvm::Value* converted(llvm::Value* value, char kind,
                         llvm::StringRef length) {
    llvm::Type* type = value->getType();
    llvm::Type* word = builder_.getInt64Ty();
    const bool is_signed = kind == 'd' || kind == 'i';
    if (type->isPointerTy() != (kind == 's' || kind == 'p')) {
      fail(
          formatted("value {} does not suit %{}. Pointers take %p, and "
                    "strings %s",
                    next_ - first_value, kind));
    }
    if (kind == 's' && !is_literal(value)) {
      fail("a value for %s is no string literal. Print its characters with %c");
    }
    if (type->isPointerTy()) {
      return builder_.CreatePtrToInt(value, word);
    }
    if (llvm::StringRef("fFeEgGaA").contains(kind)) {
      return type->isIntegerTy()
                 ? builder_.CreateSIToFP(value, builder_.getDoubleTy())
                 : builder_.CreateFPExt(value, builder_.getDoubleTy());
    }
    if (type->isFloatingPointTy()) {
      return builder_.CreateIntrinsic(llvm::Intrinsic::fptosi_sat, {word, type},
                                      {value});
    }
    if (length == "h" || length == "hh") {
      value = builder_.CreateIntCast(
          value, builder_.getIntNTy(length == "h" ? 16 : 8), is_signed);
    }
    return builder_.CreateIntCast(value, word, is_signed);
  }

  static bool is_literal(const llvm::Value* value) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(value, objects);
    return llvm::all_of(objects, [](const llvm::Value* object) {
      llvm::StringRef text;
      return llvm::getConstantStringInfo(object, text, false) &&
             text.ends_with(llvm::StringRef("", 1));
    });
  }

  llvm::Function* printer(unsigned descriptor) {
    llvm::Module& module = *call_.getModule();
    const auto types = llvm::to_vector(llvm::map_range(
        values_, [](const llvm::Value* each) { return each->getType(); }));
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(builder_.getVoidTy(), types, false),
        llvm::GlobalValue::InternalLinkage, "msl_print", module);
    function->addFnAttr(llvm::Attribute::NoInline);
    function->setDoesNotThrow();
    llvm::IRBuilder<> inner(
        llvm::BasicBlock::Create(module.getContext(), "", function));
    llvm::SmallVector<llvm::Value*> arguments = {
        inner.getInt32(descriptor),
        inner.CreateGlobalString(format_, "format")};
    llvm::append_range(arguments, llvm::make_pointer_range(function->args()));
    inner.CreateCall(call_.getFunctionType(), call_.getCalledOperand(),
                     arguments);
    inner.CreateRetVoid();
    return function;
  }

  llvm::CallInst& call_;
  llvm::IRBuilder<> builder_;
  unsigned next_ = first_value;
  std::string format_;
  llvm::SmallVector<llvm::Value*> values_;
};

const NamedPass format_messages_pass("format-messages", format_messages);

}  // namespace

void drop_messages(llvm::Module& module, msl::LogLevel least,
                   bool drops_printf) {
  for (llvm::CallInst* call : calls_of(module, print_operation)) {
    const auto* level =
        llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(0));
    if (level == nullptr ||
        (level->isZero()
             ? drops_printf
             : level->getZExtValue() < static_cast<uint64_t>(least))) {
      call->eraseFromParent();
    }
  }
}

void format_messages(llvm::Module& module) {
  for (llvm::CallInst* call : calls_of(module, print_operation)) {
    Message(*call).rewrite();
  }
}

}  // namespace metalloid::compiler::debug
