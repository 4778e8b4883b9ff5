// Shaded sticks and wire meshes, which fade with depth, drawn with a depth buffer.
#include "sixfold/report/blob_image.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>

#include <png.h>
#include <turbojpeg.h>

#include "sixfold/job/refined_model.hpp"
#include "wireframe.hpp"

namespace sixfold {
namespace {

// In Å.
constexpr double kImageHalfWidth = 8;
constexpr double kImageHalfDepth = 4;
constexpr double kStickRadius = 0.13;
constexpr double kLoneAtomRadius = 0.27;
constexpr double kWireRadius = 0.02;

constexpr Colour kDarkGround = 0x0d1117;
constexpr Colour kWhiteGround = 0xffffff;

class Canvas {
 public:
  Canvas(int width, bool white)
      : width_(width),
        height_(width * 3 / 4),
        white_(white),
        scale_(width / (2 * kImageHalfWidth)),
        ground_(channels_of(white ? kWhiteGround : kDarkGround)),
        pixels_(static_cast<std::size_t>(width_) * height_, ground_),
        depths_(pixels_.size(), -INFINITY) {}

  void draw_stick(const Stick& stick) {
    const double radius = stick.from.dist_sq(stick.to) > 0 ? kStickRadius : kLoneAtomRadius;
    for_pixels_near(stick, radius, [&](std::size_t i, double cover, double z, double off_axis) {
      const double bulge = std::sqrt(std::max(1 - off_axis * off_axis, 0.0));
      if (z + radius * bulge <= depths_[i]) return;
      blend(i, stick.colour, 0.45 + 0.55 * bulge, z, cover);
      if (cover > 0.5) depths_[i] = static_cast<float>(z + radius * bulge);
    });
  }

  void draw_wires(const std::vector<Segment>& wires, Colour colour, double thickness, double opacity) {
    const double radius = thickness * std::max(kWireRadius, 0.45 / scale_);
    for (const Segment& wire : wires) {
      for_pixels_near(wire, radius, [&](std::size_t i, double cover, double z, double /*off_axis*/) {
        if (z > depths_[i]) blend(i, colour, white_ ? 0.72 : 1, z, opacity * cover);
      });
    }
  }

  std::string png() const {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(width_),
                    .height = static_cast<png_uint_32>(height_),
                    .format = PNG_FORMAT_RGB,
                    .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string bytes(size, '\0');
    if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0)
      throw std::runtime_error(image.message);
    return bytes.substr(0, size);
  }

  std::string jpeg(int quality) const {
    // Thin coloured lines need their colour at full resolution; a small file does not.
    const int sampling = quality >= ImageStyle().quality ? TJSAMP_444 : TJSAMP_420;
    const std::unique_ptr<void, void (*)(tjhandle)> codec(tj3Init(TJINIT_COMPRESS), tj3Destroy);
    tj3Set(codec.get(), TJPARAM_QUALITY, quality);
    tj3Set(codec.get(), TJPARAM_SUBSAMP, sampling);
    tj3Set(codec.get(), TJPARAM_OPTIMIZE, 1);
    tj3Set(codec.get(), TJPARAM_NOREALLOC, 1);
    std::size_t size = tj3JPEGBufSize(width_, height_, sampling);
    std::string bytes(size, '\0');
    auto* start = reinterpret_cast<unsigned char*>(bytes.data());
    if (tj3Compress8(codec.get(), pixels_.front().data(), width_, 0, height_, TJPF_RGB, &start, &size) != 0)
      throw std::runtime_error(tj3GetErrorStr(codec.get()));
    return bytes.substr(0, size);
  }

 private:
  using Pixel = std::array<std::uint8_t, 3>;

  static Pixel channels_of(Colour colour) {
    return {static_cast<std::uint8_t>(colour >> 16U), static_cast<std::uint8_t>(colour >> 8U),
            static_cast<std::uint8_t>(colour)};
  }

  /// Gives each pixel's index, the share of it that is covered, the line's depth there, and its distance from
  /// the line in radii.
  template <typename Visit>
  void for_pixels_near(const Segment& line, double radius, const Visit& visit) const {
    const double x0 = width_ / 2.0 + scale_ * line.from.x;
    const double y0 = height_ / 2.0 - scale_ * line.from.y;
    const double dx = scale_ * (line.to.x - line.from.x);
    const double dy = scale_ * (line.from.y - line.to.y);
    const double per_length_sq = 1 / std::max(dx * dx + dy * dy, 1e-9);
    const double reach = scale_ * radius + 0.5;
    const auto range = [&](double start, double step, int size) {
      return std::pair(std::max(gemmi::iround(start + std::min(step, 0.0) - reach), 0),
                       std::min(gemmi::iround(start + std::max(step, 0.0) + reach), size - 1));
    };
    const auto [left, right] = range(x0, dx, width_);
    const auto [top, bottom] = range(y0, dy, height_);
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) {
        const double along = std::clamp(((x - x0) * dx + (y - y0) * dy) * per_length_sq, 0.0, 1.0);
        const double distance = std::sqrt(gemmi::sq(x - x0 - along * dx) + gemmi::sq(y - y0 - along * dy));
        if (distance >= reach) continue;
        visit(static_cast<std::size_t>(y) * width_ + x, std::min(reach - distance, 1.0),
              line.from.z + along * (line.to.z - line.from.z), distance / (scale_ * radius));
      }
    }
  }

  void blend(std::size_t i, Colour colour, double light, double z, double cover) {
    const double clearness = std::clamp(0.85 + 0.55 * z / kImageHalfDepth, 0.25, 1.0);
    const Pixel channels = channels_of(colour);
    for (int c = 0; c < 3; ++c) {
      const double seen = ground_[c] + clearness * (light * channels[c] - ground_[c]);
      pixels_[i][c] =
          static_cast<std::uint8_t>(gemmi::iround(pixels_[i][c] + cover * (seen - pixels_[i][c])));
    }
  }

  int width_;
  int height_;
  bool white_;
  double scale_;  ///< Pixels in an Å.
  Pixel ground_;
  std::vector<Pixel> pixels_;
  std::vector<float> depths_;
};

View turned(View view, int number) {
  const auto axis = [&](int i) { return view.axes.column_copy(i); };
  if (number == 1) view.axes = gemmi::Mat33::from_columns(axis(0), axis(2), -axis(1));
  if (number == 2) view.axes = gemmi::Mat33::from_columns(-axis(2), axis(1), axis(0));
  return view;
}

}  // namespace

ModelInDensity model_in_density(const Result& result) {
  const ModelFit& fit = *best_fit(result);
  const ReflectionData& data = result.dataset.data;
  return {*best_model(result), data.cell, *data.space_group, fit.difference_map, &fit.weighted_map};
}

std::string blob_image(const ModelInDensity& scene, const gemmi::Position& centre, const ImageStyle& style) {
  const View view = turned(view_of(scene, centre), style.view);
  Canvas canvas(style.width, style.white);
  const gemmi::Vec3 half_box(kImageHalfWidth, 0.75 * kImageHalfWidth, kImageHalfDepth);
  for (const Stick& stick : sticks_of(atoms_in(scene, view, half_box))) canvas.draw_stick(stick);
  if (scene.weighted != nullptr) {
    const Mesh weighted(*scene.weighted, view, half_box.length(), 0.75 * kImageHalfDepth);
    canvas.draw_wires(weighted.contours(kWeightedContour), kWeightedColour, 0.6, 0.5);
  }
  const Mesh difference(scene.difference, view, kImageHalfWidth, kImageHalfDepth);
  canvas.draw_wires(difference.contours(-kDifferenceContour), kNegativeColour, 1, 0.8);
  canvas.draw_wires(difference.contours(kDifferenceContour), kPositiveColour, 1, 1);
  return style.format == ImageFormat::Png ? canvas.png() : canvas.jpeg(style.quality);
}

}  // namespace sixfold
