#include "compiler/frontend/emission.h"

#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/frontend/scalar_types.h"
#include "compiler/resources.h"

namespace metalloid::compiler {
namespace {

llvm::SmallVector<clang::GlobalDecl, 2> forms_of(
    const clang::FunctionDecl* function) {
  if (const auto* made = llvm::dyn_cast<clang::CXXConstructorDecl>(function)) {
    return {{made, clang::Ctor_Complete}, {made, clang::Ctor_Base}};
  }
  if (const auto* ended = llvm::dyn_cast<clang::CXXDestructorDecl>(function)) {
    return {{ended, clang::Dtor_Complete}, {ended, clang::Dtor_Base}};
  }
  return {function};
}

void move_to_threadgroup(llvm::GlobalVariable& global,
                         const clang::VarDecl& variable) {
  clang::ASTContext& context = variable.getASTContext();
  llvm::IRBuilder<> builder(global.getContext());
  auto* moved = new llvm::GlobalVariable(
      *global.getParent(), global.getValueType(), false,
      llvm::GlobalValue::InternalLinkage,
      llvm::UndefValue::get(global.getValueType()), "", nullptr,
      llvm::GlobalValue::NotThreadLocal, threadgroup_space);
  moved->takeName(&global);
  moved->setAlignment(global.getAlign());
  const msl::ParameterType element =
      described(context, context.getBaseElementType(variable.getType()));
  moved->setMetadata(
      variable_metadata,
      llvm::MDNode::get(
          global.getContext(),
          {llvm::MDString::get(global.getContext(), variable.getName()),
           llvm::ConstantAsMetadata::get(builder.getInt64(element.size_bytes)),
           llvm::ConstantAsMetadata::get(
               builder.getInt1(may_have_padding(element)))}));
  global.replaceAllUsesWith(
      llvm::ConstantExpr::getAddrSpaceCast(moved, global.getType()));
  global.eraseFromParent();
}

llvm::Value* built_in_value(llvm::IRBuilder<>& builder, msl::BuiltIn built_in,
                            llvm::Type* type) {
  llvm::FunctionCallee read =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          "__msl_built_in", builder.getInt64Ty(), builder.getInt32Ty(),
          builder.getInt32Ty());
  auto& declaration = *llvm::cast<llvm::Function>(read.getCallee());
  declaration.setDoesNotAccessMemory();
  declaration.setDoesNotThrow();
  declaration.setWillReturn();
  declaration.setNotConvergent();
  const auto axis_value = [&](unsigned axis) {
    return builder.CreateTrunc(
        builder.CreateCall(read,
                           {builder.getInt32(static_cast<uint32_t>(built_in)),
                            builder.getInt32(axis)}),
        type->getScalarType());
  };
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) {
    return axis_value(0);
  }
  llvm::Value* value = llvm::PoisonValue::get(type);
  for (unsigned axis = 0; axis < vector->getNumElements(); ++axis) {
    value = builder.CreateInsertElement(value, axis_value(axis), axis);
  }
  return value;
}

void add_entry(llvm::Function& body, const msl::Entry& entry,
               const ResourceStates& states) {
  llvm::IRBuilder<> builder(body.getContext());
  const std::vector<llvm::Type*> addresses(
      llvm::count_if(entry.parameters,
                     [](const auto& each) { return !each.built_in; }),
      builder.getPtrTy());
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), addresses, false),
      llvm::GlobalValue::ExternalLinkage, kernel_symbol, body.getParent());
  function->setConvergent();
  function->setDoesNotThrow();
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(body.getContext(), "", function));
  std::vector<llvm::Value*> arguments;
  llvm::Argument* address = function->arg_begin();
  for (const auto& [parameter, given] :
       llvm::zip(entry.parameters, body.args())) {
    arguments.push_back(
        parameter.built_in
            ? built_in_value(builder, *parameter.built_in, given.getType())
            : address++);
    if (is_resource(parameter)) {
      arguments.back() = states.build(builder, entry, given.getArgNo());
    }
  }
  llvm::CallInst* call = builder.CreateCall(&body, arguments);
  // Lines survive inlining only at a call that has one.
  if (const llvm::DISubprogram* scope = body.getSubprogram()) {
    llvm::DISubprogram* own = llvm::MDNode::replaceWithDistinct(scope->clone());
    // A debugger would stop twice at a function of the same name.
    own->replaceOperandWith(
        2, llvm::MDString::get(body.getContext(), "run_thread"));
    own->replaceLinkageName(nullptr);
    own->replaceRetainedNodes({});
    function->setSubprogram(own);
    call->setDebugLoc(llvm::DILocation::get(body.getContext(), 0, 0, own));
  }
  builder.CreateRetVoid();
}

void allow_approximate_division(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.getOpcode() == llvm::Instruction::FDiv &&
          !function.hasFnAttribute(library_attribute)) {
        instruction.setHasAllowReciprocal(true);
        instruction.setHasApproxFunc(true);
      }
    }
  }
}

}  // namespace

Kernel emit(ParsedKernel& parsed, const Reach& reach, msl::Entry entry,
            const ResourceStates& states) {
  Unit& unit = *parsed.unit;
  clang::ASTContext& context = unit.sema().Context;
  Kernel kernel = {.context = std::make_unique<llvm::LLVMContext>(),
                   .entry = std::move(entry)};
  const std::unique_ptr<clang::CodeGenerator> generator =
      clang::CreateLLVMCodeGen(unit.instance().clang(), "kernel",
                               *kernel.context);
  unit.dialect().emits = true;
  generator->Initialize(context);
  unsigned priority = 0;
  for (clang::VarDecl* variable : reach.variables) {
    // C++ leaves open when a template's variable is initialised.
    variable->addAttr(
        clang::InitPriorityAttr::CreateImplicit(context, ++priority));
    generator->HandleTopLevelDecl(clang::DeclGroupRef(variable));
  }
  for (clang::FunctionDecl* function : reach.functions) {
    generator->HandleTopLevelDecl(clang::DeclGroupRef(function));
  }
  generator->GetAddrOfGlobal(parsed.function, false);
  generator->HandleTranslationUnit(context);
  unit.dialect().emits = false;
  unit.messages().throw_errors();

  llvm::Module& module = *generator->GetModule();
  for (const clang::FunctionDecl* function : reach.functions) {
    for (const clang::GlobalDecl form : forms_of(function)) {
      llvm::Function* emitted =
          module.getFunction(generator->GetMangledName(form));
      if (emitted != nullptr &&
          is_in_library(unit.sema(), function->getBody()->getBeginLoc())) {
        emitted->addFnAttr(library_attribute);
      }
    }
  }
  for (const clang::VarDecl* variable : reach.threadgroup_variables) {
    if (llvm::GlobalVariable* global =
            module.getNamedGlobal(generator->GetMangledName(variable))) {
      move_to_threadgroup(*global, *variable);
    }
  }
  add_entry(*module.getFunction(generator->GetMangledName(parsed.function)),
            kernel.entry, states);
  if (unit.may_approximate()) {
    allow_approximate_division(module);
  }
  kernel.module = generator->ReleaseModule();
  return kernel;
}

}  // namespace metalloid::compiler
