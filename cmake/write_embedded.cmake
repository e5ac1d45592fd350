# Run by metalloid_embed() at build time.
set(rows "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${FOLDER} ${file})
  file(READ ${file} text)
  string(APPEND rows "    {\"${path}\"sv, R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.h\"

namespace metalloid {

std::span<const EmbeddedFile> ${FUNCTION}() {
  using namespace std::string_view_literals;
  static constexpr EmbeddedFile files[] = {
${rows}  };
  return files;
}

std::string_view ${FUNCTION}(std::string_view path) {
  return find_embedded(${FUNCTION}(), path).value_or(std::string_view());
}

}  // namespace metalloid
")
