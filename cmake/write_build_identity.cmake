# Run by metalloid_build_identity() at build time.
set(hashes "")
foreach(file IN LISTS FILES)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 identity "${hashes}")
file(WRITE ${OUTPUT} "#include \"backend/build_identity.h\"

std::string_view metalloid::backend::build_identity() {
  return \"${identity}\";
}
")
