#include "io/input/fault.hpp"
#include "io/output/picture_time.hpp"
#include "sim/analysis/earlier_output.hpp"
#include "sim/analysis/pictures.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {

namespace {

/// output.view, where a film of a system that travels through its host takes `auto` for `orbit`.
PictureView film_view(const Plan& plan) {
  const PictureView view = plan.config.output.view;
  const bool travels =
      !plan.config.external.empty() && plan.farthest_from_host > 2 * plan.input->orbit.size;
  return view == PictureView::automatic && travels ? PictureView::orbit : view;
}

constexpr Need need_of(PictureView view) {
  return view == PictureView::remnant ? Need::phase_space : Need::positions;
}

/// Nothing for `auto`, whose frame follows from the particles.
std::optional<PictureFrame> frame_of(PictureView view, const ObserverContext& context,
                                     const Readout& seen) {
  if (view == PictureView::automatic) return std::nullopt;
  const Plan& plan = context.plan;
  std::array<double, 3> centre = plan.input->orbit.centre;
  double width = 2.3 * plan.farthest_from_host + 6 * plan.input->orbit.size;
  if (width == 0) width = plan.universe.radius;
  if (view == PictureView::remnant) {
    // Once it has dissolved, the debris is all there is to see.
    const Remnant remnant = context.shared->find_bound(seen).remnant;
    if (remnant.count > 0) centre = remnant.centre, width = 32 * plan.universe.radius;
  }
  width = plan.config.output.view_width.value_or(width);
  const std::array<double, 3> origin = plan.universe.origin_at(seen.moment.time);
  const auto internal = [&](double length) {
    return static_cast<float>(length / context.plan.scales.length);
  };
  return PictureFrame{internal(centre[0] - origin[0] - width / 2),
                      internal(centre[1] - origin[1] - width / 2), internal(width)};
}

void check_view(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  if (output.view == PictureView::automatic) {
    if (output.view_width)
      refuse(R"(output.view_width: it needs output.view = "remnant" or "orbit")");
  } else if (!plan.universe.isolated) {
    refuse("output.view: the pictures of a periodic box show all of it; leave this out");
  }
}

class Camera : public RunObserver {
 public:
  explicit Camera(const ObserverContext& context) : context_(context) {}

  void allocate(std::int64_t /*capacity*/, Scratch scratch) override {
    pictures_.emplace(context_.plan, context_.plan.config.output.image_size, context_.device,
                      scratch);
  }

 protected:
  void write(const Picture& picture, const FileSeries& series, std::int64_t index) const {
    if (context_.plan.ranks().is_first() &&
        !is_earlier_output(context_, series, index, picture.info.time))
      write_picture(context_.files->to_write(series, index), picture.info, picture.shades);
  }

  ObserverContext context_;
  std::optional<Pictures> pictures_;
};

/// A picture at each output time, each exposed for itself. The report puts them on one scale.
class Stills final : public Camera {
 public:
  static bool is_asked(const OutputConfig& output) { return output.images; }

  using Camera::Camera;

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.output ? need_of(context_.plan.config.output.view) : Need::nothing;
  }

  void observe(const Readout& seen) override {
    auto view = frame_of(context_.plan.config.output.view, context_, seen);
    context_.clock.time_on_host("image", [&] {
      const ReadoutSource source = seen.by_row();
      if (!view && !results_.empty())
        view = pictures_->frame_after(results_.latest().info.width, source);
      const Picture picture = pictures_->take(seen.moment.output->time, source, std::nullopt, view);
      write(picture, kPictureFiles, seen.moment.output->index);
      results_.add({kPictureFiles.name(seen.moment.output->index), picture.info});
    });
  }

  void save(Entries& entries) override { entries["results"] = results_; }
  void load(const Entries& entries) override { load_entry(entries, "results", results_); }

  void report(Results& results) const override {
    results.analyses.pictures = results_.items();
    for (PictureResult& picture : results.analyses.pictures) {
      picture.file =
          context_.plan.config.output.dir / picture.file.filename();  // It may have moved.
    }
  }

 private:
  EvenSample<PictureResult> results_{kKeptResults};
};

/// A frame every so many steps, all with one exposure.
class Film final : public Camera {
 public:
  static bool is_asked(const OutputConfig& output) { return output.frames_every > 0; }

  using Camera::Camera;

  [[nodiscard]] Need need(const Moment& moment) const override {
    if (view_ != PictureView::remnant)
      return moment.step % every() == 0 ? Need::positions : Need::nothing;
    // Under individual steps, the frame waits for a moment at which the velocities are known.
    return frames_ == 0 || moment.step / every() > last_step_ / every() ? need_of(view_)
                                                                        : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const auto view = frame_of(view_, context_, seen);
    context_.clock.time_on_host("frame", [&] {
      const ReadoutSource source = seen.by_row();
      if (!exposure_) exposure_ = pictures_->film_exposure(source, view);
      const Picture picture = pictures_->take(seen.moment.time, source, exposure_, view);
      while (is_taken(frames_, picture.info.time)) ++frames_;
      write(picture, kFrameFiles, frames_++);
      last_step_ = seen.moment.step;
    });
  }

  void save(Entries& entries) override {
    entries = {{"exposure", exposure_}, {"frames", frames_}, {"last_step", last_step_}};
  }
  void load(const Entries& entries) override {
    load_entry(entries, "exposure", exposure_);
    load_entry(entries, "frames", frames_);
    load_entry(entries, "last_step", last_step_);
  }

 private:
  [[nodiscard]] std::int64_t every() const { return context_.plan.config.output.frames_every; }

  /// By a file that is kept: one that was there before a continuation, or a frame of another time,
  /// from a process with another output.frames_every.
  [[nodiscard]] bool is_taken(std::int64_t frame, double time) const {
    if (!context_.plan.ranks().is_first()) return false;
    if (context_.files->is_earlier(kFrameFiles, frame) &&
        !is_earlier_output(context_, kFrameFiles, frame, time))
      return true;
    const double shown =
        time_of_picture(context_.files->folder() / kFrameFiles.name(frame)).value_or(time);
    return std::abs(shown - time) > 1e-12 * std::abs(time);
  }

  PictureView view_ = film_view(context_.plan);
  std::optional<Exposure> exposure_;
  std::int64_t frames_ = 0;  ///< The number of the next.
  std::int64_t last_step_ = 0;
};

template <class Kind>
ObserverKind::Bytes bytes(const Plan& plan, std::int64_t /*capacity*/) {
  return {.scratch = Kind::is_asked(plan.config.output)
                         ? Projector::scratch_bytes(plan.config.output.image_size)
                         : 0};
}

template <class Kind>
std::unique_ptr<RunObserver> make(const ObserverContext& context) {
  if (context.files == nullptr || !Kind::is_asked(context.plan.config.output)) return nullptr;
  return std::make_unique<Kind>(context);
}

const ObserverRegistration stills({.name = "pictures",
                                   .turn = 40,
                                   .check = check_view,
                                   .bytes = bytes<Stills>,
                                   .make = make<Stills>});
const ObserverRegistration film(
    {.name = "film", .turn = 5, .bytes = bytes<Film>, .make = make<Film>});

}  // namespace

}  // namespace gpusim
