// Everything but the math libraries.
#pragma once

#include <cushim/array.hpp>
#include <cushim/attempt.hpp>
#include <cushim/context.hpp>
#include <cushim/device.hpp>
#include <cushim/diagnosis.hpp>
#include <cushim/error.hpp>
#include <cushim/event.hpp>
#include <cushim/execution.hpp>
#include <cushim/external.hpp>
#include <cushim/graph.hpp>
#include <cushim/graphics.hpp>
#include <cushim/init.hpp>
#include <cushim/loader.hpp>
#include <cushim/log.hpp>
#include <cushim/memory.hpp>
#include <cushim/module.hpp>
#include <cushim/pinned_resource.hpp>
#include <cushim/staging.hpp>
#include <cushim/stream.hpp>
#include <cushim/texture.hpp>

#if CUSHIM_HAS_NVRTC
#include <cushim/compile.hpp>
#endif
