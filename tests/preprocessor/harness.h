#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "msl/preprocessor.h"

namespace metalloid::msl {

/// The tokens with one space between them, and each pragma in angle brackets.
std::string expanded(std::string_view source,
                     const PreprocessOptions& options = {});

/// The CompileError's message, or "accepted".
std::string refusal(std::string_view source,
                    const PreprocessOptions& options = {});

/// What the host compiler's -E makes of the source, in the form of expanded()
/// but without pragmas. None if it reports an error.
std::optional<std::string> expanded_by_peer(
    std::string_view source, const std::vector<std::string>& flags = {});

std::string repeated(std::string_view text, size_t times);

/// Writes a file below the folder, and gives its path.
std::string put(const TemporaryDirectory& folder, const std::string& name,
                std::string_view text);

}  // namespace metalloid::msl
