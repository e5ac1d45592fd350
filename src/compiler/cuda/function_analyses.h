#pragma once

#include "compiler/passes/function_analyses.h"
