#include "metalloid/metal.h"

#include "backend/metal/backend.h"
#include "runtime/array_state.h"

namespace metalloid {

void* metal_buffer_of(const Array& array) {
  return backend::metal::buffer_at(detail::state_of(array).device->backend,
                                   array.data());
}

}  // namespace metalloid
