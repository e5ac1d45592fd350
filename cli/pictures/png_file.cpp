#include "cli/pictures/png_file.h"

#include <dlfcn.h>
#include <png.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <csetjmp>
#include <cstdio>
#include <memory>
#include <system_error>

#include "metalloid/error.h"

namespace metalloid::cli {
namespace {

/// libpng is loaded at run time, so that nothing else needs it installed.
void* libpng_symbol(const char* name) {
#ifdef __APPLE__
  constexpr const char* file = "/opt/homebrew/lib/libpng16.16.dylib";
#else
  constexpr const char* file = "libpng16.so.16";
#endif
  static void* const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) {
    throw Error(std::string("[png] Cannot load ") + name + " from " + file +
                ". Install libpng 1.6, or use .npy files.");
  }
  return symbol;
}

#define LIBPNG(name) reinterpret_cast<decltype(&(name))>(libpng_symbol(#name))

/// libpng leaves a fault by longjmp, so decode() keeps all its state here.
class Decoder {
 public:
  explicit Decoder(std::FILE* file) : file_(file) {}
  ~Decoder() { LIBPNG(png_destroy_read_struct)(&png_, &info_, nullptr); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// False, with a `fault`, for a file that is not a whole PNG.
  bool decode() {
    if (info_ == nullptr) {
      throw std::bad_alloc();
    }
    // NOLINTNEXTLINE(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
    if (setjmp(*LIBPNG(png_set_longjmp_fn)(png_, std::longjmp,
                                           sizeof(std::jmp_buf))) != 0) {
      return false;
    }
    LIBPNG(png_init_io)(png_, file_);
    LIBPNG(png_read_info)(png_, info_);
    LIBPNG(png_set_expand)(png_);
    LIBPNG(png_set_gray_to_rgb)(png_);
    LIBPNG(png_set_add_alpha)(png_, 0xffff, PNG_FILLER_AFTER);
    LIBPNG(png_set_swap)(png_);
    const int passes = LIBPNG(png_set_interlace_handling)(png_);
    LIBPNG(png_read_update_info)(png_, info_);
    const size_t height = LIBPNG(png_get_image_height)(png_, info_);
    const size_t row_bytes = LIBPNG(png_get_rowbytes)(png_, info_);
    for (size_t turn = 0; turn < passes * height; ++turn) {
      const size_t start = turn % height * row_bytes;
      picture.data.resize(std::max(picture.data.size(), start + row_bytes));
      LIBPNG(png_read_row)(
          png_, reinterpret_cast<png_bytep>(&picture.data[start]), nullptr);
    }
    LIBPNG(png_read_end)(png_, nullptr);
    picture.shape = {height, LIBPNG(png_get_image_width)(png_, info_), 4};
    picture.dtype = LIBPNG(png_get_bit_depth)(png_, info_) == 16 ? DType::uint16
                                                                 : DType::uint8;
    return true;
  }

  Picture picture;
  std::string fault;

 private:
  static void fail(png_structp png, const char* message) {
    static_cast<Decoder*>(LIBPNG(png_get_error_ptr)(png))->fault = message;
    LIBPNG(png_longjmp)(png, 1);
  }

  std::FILE* file_;
  png_structp png_ = LIBPNG(png_create_read_struct)(
      PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
  png_infop info_ = LIBPNG(png_create_info_struct)(png_);
};

}  // namespace

bool names_png(std::string_view path) {
  constexpr std::string_view ending = ".png";
  return path.size() >= ending.size() &&
         std::ranges::equal(
             path.substr(path.size() - ending.size()), ending, {},
             [](unsigned char letter) { return std::tolower(letter); });
}

Picture read_png(const std::string& path, const std::string& label) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    throw ArgumentError(label + "Cannot read '" + path + "': " + cause +
                        ". Give the path of a PNG file.");
  }
  Decoder decoder(file.get());
  if (!decoder.decode()) {
    throw ArgumentError(label + "'" + path + "' is damaged, or is no PNG: " +
                        decoder.fault + ". Save the picture again.");
  }
  return std::move(decoder.picture);
}

std::vector<std::byte> encode_png(const Picture& picture) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(picture.shape[0]);
  image.width = static_cast<png_uint_32>(picture.shape[1]);
  image.format = picture.shape[2] == 4 ? PNG_FORMAT_RGBA : PNG_FORMAT_GRAY;
  // libpng's own bound is reckoned in 32 bits. Deflate adds far less than this.
  png_alloc_size_t size = 2 * (picture.data.size() + image.height) + 4096;
  std::vector<std::byte> file(size);
  if (LIBPNG(png_image_write_to_memory)(&image, file.data(), &size, 0,
                                        picture.data.data(), 0, nullptr) == 0) {
    throw ArgumentError("[save] A PNG of shape " + to_string(picture.shape) +
                        " cannot be written: " + image.message +
                        ". Save it as a .npy file.");
  }
  file.resize(size);
  return file;
}

}  // namespace metalloid::cli
