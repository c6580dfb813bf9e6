#include "io/output/picture_file.hpp"

#include <array>
#include <csetjmp>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <png.h>
#include <zlib.h>

#include "io/output/atomic_file.hpp"
#include "io/output/colour_map.hpp"
#include "io/output/universe_record.hpp"
#include "io/version.hpp"

namespace gpusim {
namespace {

/// It never grows, since libpng's callback may not throw.
void append(png_structp png, png_bytep data, std::size_t size) {
  auto& bytes = *static_cast<std::string*>(png_get_io_ptr(png));
  if (bytes.size() + size > bytes.capacity()) png_error(png, "out of room");
  bytes.append(reinterpret_cast<const char*>(data), size);
}

/// libpng reports a fault by a long jump, so nothing here may have a destructor.
bool encode(int size, int height, const std::uint8_t* shades, const png_color* palette,
            std::span<png_text> texts, std::string& bytes) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr) {
    png_destroy_write_struct(&png, nullptr);
    return false;
  }
  if (setjmp(png_jmpbuf(png)) != 0) {
    png_destroy_write_struct(&png, &info);
    return false;
  }
  png_set_write_fn(png, &bytes, append, [](png_structp) {});
  png_set_IHDR(png, info, size, height, 8, PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_PLTE(png, info, palette, 256);
  png_set_text(png, info, texts.data(), static_cast<int>(texts.size()));
  // Shades vary smoothly and seldom repeat, so searching for matches would only take time.
  png_set_filter(png, 0, PNG_FILTER_PAETH);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, info);
  for (std::int64_t row = 0; row < height; ++row) png_write_row(png, shades + row * size);
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return true;
}

std::string png_of(int width, std::span<const std::uint8_t> shades, std::span<png_text> texts) {
  std::vector<png_color> palette;
  for (const Rgb& colour : colour_map()) palette.push_back({colour.red, colour.green, colour.blue});
  std::string bytes;
  bytes.reserve(2 * shades.size() + 8192);
  if (!encode(width, static_cast<int>(shades.size() / width), shades.data(), palette.data(), texts,
              bytes))
    throw std::runtime_error("libpng failed to encode a picture");
  return bytes;
}

/// With the entries that calibrate it, before any `further` ones.
std::string calibrated_png(const PictureInfo& info, std::span<const std::uint8_t> shades,
                           const std::vector<std::pair<std::string, std::string>>& further) {
  const auto number = [](double value) { return fmt::format("{}", value); };
  std::vector<std::pair<std::string, std::string>> facts{
      {"Software", fmt::format("gpusim {}", version())},
      {"FormatVersion", "1"},
      {"Time", number(info.time)},
      {"Left", number(info.left)},
      {"Bottom", number(info.bottom)},
      {"Width", number(info.width)},
      {"Darkest", number(info.darkest)},
      {"Brightest", number(info.brightest)}};
  facts.insert(facts.end(), further.begin(), further.end());
  std::vector<png_text> texts;
  for (auto& [key, value] : facts) {
    png_text& text = texts.emplace_back();
    text.compression = PNG_TEXT_COMPRESSION_NONE;
    text.key = key.data();
    text.text = value.data();
  }
  return png_of(info.size, shades, texts);
}

}  // namespace

std::string as_png(int width, std::span<const std::uint8_t> shades) {
  return png_of(width, shades, {});
}

std::string as_png(const PictureInfo& info, std::span<const std::uint8_t> shades) {
  return calibrated_png(info, shades, {});
}

std::vector<std::uint8_t> shades_of(const std::string& png, int size) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  std::vector<std::uint8_t> shades;
  if (png_image_begin_read_from_memory(&image, png.data(), png.size()) != 0 &&
      image.format == PNG_FORMAT_RGB_COLORMAP && std::cmp_equal(image.width, size) &&
      std::cmp_equal(image.height, size)) {
    shades.resize(std::size_t{image.width} * image.height);
    std::array<png_color, 256> palette{};
    if (png_image_finish_read(&image, nullptr, shades.data(), 0, palette.data()) == 0)
      shades.clear();
  }
  png_image_free(&image);
  return shades;
}

void write_picture(const std::filesystem::path& file, const PictureInfo& info,
                   std::span<const std::uint8_t> shades) {
  write_text_file(file, calibrated_png(info, shades, record_as_numbers(info.universe)));
}

}  // namespace gpusim
