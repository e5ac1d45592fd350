// CoreGraphics. Metal gives no device unless this has been loaded.
extern "C" void metal_double_note_graphics();

__attribute__((constructor)) static void announce() {
  metal_double_note_graphics();
}
