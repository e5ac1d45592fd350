// CoreGraphics. Metal gives no device unless this has been loaded.
extern "C" void metal_double_note_graphics();

namespace {

__attribute__((constructor)) void announce() { metal_double_note_graphics(); }

}  // namespace
