#include "msl/lexer.h"

#include "msl/preprocess/line_lexer.h"

namespace metalloid::msl {

std::vector<Token> tokenize(std::string_view text, Location location) {
  std::vector<Token> tokens;
  pp::LineLexer lexer(text);
  while (lexer.find_token()) {
    tokens.push_back(lexer.take());
    tokens.back().location = location;
  }
  return tokens;
}

}  // namespace metalloid::msl
