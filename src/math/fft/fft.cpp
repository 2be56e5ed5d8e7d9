#include "math/companions.hpp"
#include "math/element.hpp"
#include "math/fft/state.hpp"
#include "math/region.hpp"
#include "status/reject.hpp"

namespace cushim::detail {
namespace {

FftState& plan_of(const Owner& owner) {
    return state_as<FftState>(owner, "FftPlan");
}

cufftType kind_of(FftTypes types) {
    const NumberType& input = number_type(types.input);
    if (types.input == types.output) {
        return input.is_double ? CUFFT_Z2Z : CUFFT_C2C;
    }
    if (input.is_complex) {
        return input.is_double ? CUFFT_Z2D : CUFFT_C2R;
    }
    return input.is_double ? CUFFT_D2Z : CUFFT_R2C;
}

bool has_real_output(FftTypes types) {
    return !number_type(types.output).is_complex;
}

std::size_t bytes_of(const Shape& shape, cudaDataType type) {
    return byte_count(shape.footprint(), number_type(type).size, "cushim::FftPlan");
}

void add_transform(FftState& plan, FftLayout layout) try {
    Transform& made = plan.transforms.emplace_back(Transform{layout});
    plan.context().allocating([&] {
        // For some sizes, planning breaks any open capture and fails.
        const CaptureGuard::Turn turn = plan.context().guard.enter_context_wide("cushim::FftPlan");
        if (CUstreamCaptureStatus status{};
            api::cuStreamIsCapturing(CU_STREAM_LEGACY, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
            fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "cushim::FftPlan", "planning uses the legacy stream, ",
                 "which would break the open capture of a blocking stream; make the plan first");
        }
        call<&api::cufftCreate>(&made.handle);
        watch_for_shutdown<LibraryId::cufft>();
        try {
            call<&api::cufftSetAutoAllocation>(made.handle, 0);
            call<&api::cufftMakePlanMany64>(made.handle, layout.rank, layout.sizes.data(), layout.from.embed.data(),
                                            layout.from.stride, layout.from.distance, layout.to.embed.data(),
                                            layout.to.stride, layout.to.distance, kind_of(layout.types), layout.batch,
                                            &made.work_bytes);
            // cuFFT uploads the plan's tables on the legacy stream, and returns before they have arrived.
            call<&api::cuStreamSynchronize>(CU_STREAM_LEGACY);
        } catch (const Error&) {
            api::cufftDestroy(made.handle);
            throw;
        }
    });
    made.owned = true;
    plan.cleanup.freeing = Freeing::when_idle;
    // Its tables take about as much as its work area, and cuFFT loads code for it.
    plan.cleanup.bytes += made.work_bytes + (std::size_t{1} << 20U);
    plan.cleanup.free = [first = plan.transforms.front().handle, last = made.handle] {
        if (!has_shut_down(LibraryId::cufft)) {
            api::cufftDestroy(first);
        }
        if (!has_shut_down(LibraryId::cufft) && last != first) {
            api::cufftDestroy(last);
        }
    };
} catch (const Error& error) {
    rethrow_naming_companions(error);
}

void make_transforms(FftState& plan, const FftLayout& layout, const FftOptions& options, const MathScope& scope) {
    if (scope.capturing()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, scope.call(),
             "the stream is capturing, and cuFFT can crash if it plans then; make the plan first");
    }
    add_transform(plan, layout);
    const Shape& input = layout.input;
    const Shape& output = layout.output;
    if (has_real_output(layout.types) && (has_gaps(input) || plan.copies_signal)) {
        add_transform(plan, {layout.types, has_gaps(input) ? packed_like(output, input.extents()) : input,
                             plan.copies_signal ? packed_like(output, output.extents()) : output, options});
    }
    const std::size_t bytes = std::max(plan.transforms.front().work_bytes, plan.transforms.back().work_bytes);
    if (bytes != 0) {
        const Span& block = plan.work_area.block(bytes, scope);
        plan.home_work_area = block.address;
        plan.parts = {block.owner};
    }
    for (Transform& transform : plan.transforms) {
        transform.aim(scope.stream(), plan.home_work_area);
    }
}

void queue_transform(const Transform& plan, std::uint64_t in, std::uint64_t out, int direction) {
    using Single = cufftComplex;
    using Double = cufftDoubleComplex;
    switch (kind_of(plan.layout.types)) {
    case CUFFT_C2C:
        return call<&api::cufftExecC2C>(plan.handle, pointer_at<Single>(in), pointer_at<Single>(out), direction);
    case CUFFT_Z2Z:
        return call<&api::cufftExecZ2Z>(plan.handle, pointer_at<Double>(in), pointer_at<Double>(out), direction);
    case CUFFT_R2C:
        return call<&api::cufftExecR2C>(plan.handle, pointer_at<float>(in), pointer_at<Single>(out));
    case CUFFT_D2Z:
        return call<&api::cufftExecD2Z>(plan.handle, pointer_at<double>(in), pointer_at<Double>(out));
    case CUFFT_C2R:
        return call<&api::cufftExecC2R>(plan.handle, pointer_at<Single>(in), pointer_at<float>(out));
    case CUFFT_Z2D:
        return call<&api::cufftExecZ2D>(plan.handle, pointer_at<Double>(in), pointer_at<double>(out));
    }
}

void queue_to_real(FftState& plan, const MathScope& scope, std::uint64_t in, std::uint64_t out, bool overwrite_input) {
    const FftLayout& given = plan.layout();
    // cuFFT gets no memory to overwrite that has gaps, which are not ours.
    const bool works_in_input = (overwrite_input || in == out) && !has_gaps(given.input);
    const bool in_place = works_in_input && in == out;
    const bool copies_signal = plan.copies_signal && !in_place;
    Transform& transform = in_place ? plan.transforms.front() : plan.transforms.back();
    const FftLayout& used = transform.layout;

    const TransformScope aimed{plan, transform, scope};
    const std::uint64_t from =
        works_in_input ? in : plan.spectrum.reserve(bytes_of(used.input, used.types.input), scope);
    const std::uint64_t to = copies_signal ? plan.signal.reserve(bytes_of(used.output, used.types.output), scope) : out;
    plan.copier.copy_spectrum({from, used.input}, {in, given.input}, scope.stream());
    queue_transform(transform, from, to, CUFFT_INVERSE);
    if (copies_signal) {
        plan.copier.copy_signal({out, given.output}, {to, used.output}, scope.stream());
    }
}

/// A plan of any types, with device memory for both sides.
class HostTransform : FftPlanBase {
public:
    HostTransform(const Stream& stream, FftTypes types, const Shape& signal, const FftOptions& options)
        : FftPlanBase{stream, types, signal, options}, types_{types} {}

    using FftPlanBase::points;

    void run(const Span& input, const Span& output, int direction) const {
        const Span from = allocate_device(stream().context(), input.bytes, 1);
        const Span to = types_.input == types_.output ? from : allocate_device(stream().context(), output.bytes, 1);
        copy(from, Side::device, input, Side::host, 1, stream(), Until::done);
        execute({from, types_.input}, {to, types_.output}, direction, {.overwrite_input = true});
        copy(output, Side::host, to, Side::device, 1, stream(), Until::done);
    }

private:
    FftTypes types_;
};

template <class T>
void divide(const Span& host, std::size_t divisor) noexcept {
    const auto by = static_cast<T>(divisor);
    for (T& number : std::span{host.pointer<T>(), host.bytes / sizeof(T)}) {
        number /= by;
    }
}

} // namespace

FftPlanBase::FftPlanBase(const Stream& stream, FftTypes types, const Shape& signal, const FftOptions& options)
    : FftPlanBase{stream, types, side_shape(types.input, types, signal, options),
                  side_shape(types.output, types, signal, options), options} {}

FftPlanBase::FftPlanBase(const Stream& stream, FftTypes types, const Shape& input, const Shape& output,
                         const FftOptions& options, std::optional<cufftHandle> borrowed, KeepAlive keep_alive)
    : stream_{stream} {
    const FftLayout layout{types, input, output, options};
    const CurrentContext scope{stream.context()};
    require_running(LibraryId::cufft, "cushim::FftPlan");
    const auto plan = make_resource<FftState>(stream.context());
    plan->cleanup.keep_alive = std::move(keep_alive);
    plan->home = state_of(stream).timeline().share();
    if (has_real_output(types)) {
        plan->copies_signal = layout.rank > 1 && has_gaps(output);
        plan->copier = {plan->context(), layout, options};
        // Even a borrowed plan's work and graphs must hold the context, which unloads the copier's kernel.
        plan->cleanup.free = [] {};
    }
    if (borrowed) {
        Transform& theirs = plan->transforms.emplace_back(Transform{layout, *borrowed});
        call<&api::cufftGetSize>(theirs.handle, &theirs.work_bytes);
        plan->has_own_workspace = theirs.work_bytes != 0;
        plan->given_out = true;
    } else {
        make_transforms(*plan, layout, options, MathScope{*plan, stream, "cushim::FftPlan"});
    }
    owner_ = plan;
}

cufftHandle FftPlanBase::get() const noexcept {
    if (owner_) {
        static_cast<FftState&>(*owner_).give_out();
    }
    return Handle::get();
}

void FftPlanBase::move_to(const Stream& stream) {
    const FftState& plan = plan_of(owner_);
    if (changes_queue(plan, stream_, stream, "FftPlan::on") && plan.has_own_workspace) {
        fail(CUDA_ERROR_NOT_SUPPORTED, "FftPlan::on",
             "two streams would share the work area of this borrowed plan; make an FftPlan of your own");
    }
    stream_ = stream;
}

const Shape& FftPlanBase::input_shape() const {
    return plan_of(owner_).layout().input;
}

const Shape& FftPlanBase::output_shape() const {
    return plan_of(owner_).layout().output;
}

std::size_t FftPlanBase::points() const {
    return plan_of(owner_).layout().points;
}

std::size_t FftPlanBase::workspace_size() const {
    const FftState& plan = plan_of(owner_);
    const FftLayout& used = plan.transforms.back().layout;
    return std::max(plan.transforms.front().work_bytes, plan.transforms.back().work_bytes) +
           (has_real_output(used.types) ? bytes_of(used.input, used.types.input) : 0) +
           (plan.copies_signal ? bytes_of(used.output, used.types.output) : 0);
}

void FftPlanBase::execute(const Planned& input, const Planned& output, int direction,
                          const InverseFftOptions& options) const {
    const char* name = direction == CUFFT_FORWARD ? "FftPlan::forward" : "FftPlan::inverse";
    FftState& plan = plan_of(owner_);
    Transform& transform = plan.transforms.front();
    const FftLayout& layout = transform.layout;
    const Region from = region_of(input, layout.input, layout.types.input, name, "the input");
    const Region to = region_of(output, layout.output, layout.types.output, name, "the output");
    const std::size_t pair = std::max(from.element_size, to.element_size);
    require_aligned(from.address, pair, name, "the input", "which cuFFT needs of real data too");
    require_aligned(to.address, pair, name, "the output", "which cuFFT needs of real data too");
    if (from.address == to.address && !layout.fits_in_place) {
        reject(name, "the output, ", to_string(layout.output), ", cannot replace the input, ", to_string(layout.input),
               layout.types.input == layout.types.output ? "; plan both with one shape"
                                                         : "; plan with the shape that padded_signal gives");
    }
    if (from.address != to.address && overlap(from, to)) {
        reject(name, "the output overlaps the input, and does not start where that does");
    }
    const MathScope scope{plan, stream_, name};
    scope.use(*input.span, "the input");
    scope.use(*output.span, "the output");
    if (to.element_size < from.element_size) {
        queue_to_real(plan, scope, from.address, to.address, options.overwrite_input);
    } else {
        const TransformScope aimed{plan, transform, scope};
        queue_transform(transform, from.address, to.address, direction);
    }
}

void transform_host(FftTypes types, int direction, const Span& input, const Span& output, const Shape& signal,
                    const Stream& stream, const HostFftOptions& options) {
    const char* name = direction == CUFFT_FORWARD ? "cushim::fft_forward" : "cushim::fft_inverse";
    const FftOptions planning{.batch_axis = options.batch_axis};
    if (signal.footprint() != signal.size() || overlaps_itself(signal)) {
        reject(name, "the signal, ", to_string(signal), ", is not packed");
    }
    const auto require_size = [&](const Span& host, cudaDataType type, const char* what) {
        const Shape shape = side_shape(type, types, signal, planning);
        if (const std::size_t size = host.bytes / number_type(type).size; size != shape.size()) {
            reject(name, what, " has ", size, " elements, but its shape, ", to_string(shape), ", has ", shape.size());
        }
    };
    require_size(input, types.input, "the input");
    require_size(output, types.output, "the output");

    const Submission refuses_capture{state_of(stream), Until::done, name};
    const HostTransform transform{stream, types, signal, planning};
    transform.run(input, output, direction);
    if (options.normalize) {
        (number_type(types.output).is_double ? divide<double> : divide<float>)(output, transform.points());
    }
}

} // namespace cushim::detail
