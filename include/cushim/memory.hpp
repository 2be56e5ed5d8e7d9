#pragma once

// Every kind of linear memory.
#include <cushim/buffer.hpp>
#include <cushim/managed.hpp>
#include <cushim/pinned.hpp>
#include <cushim/pitched.hpp>
#include <cushim/pool.hpp>
