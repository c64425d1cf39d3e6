// A twin's function attributes follow its original's. All of these throw Error.
#pragma once

#include "runtime/twins/kernel.h"

namespace nanscope::runtime {

void copy_attribute(CUfunction original, CUfunction twin, CUfunction_attribute attribute);
// For a twin that has just been loaded.
void make_alike(const Kernel& kernel, CUfunction twin);

// Pairs the other kernels in the twin's image, which it may launch from the device, with their originals.
void find_children(const Kernel& kernel, const cubin::Cubin& image, Twin& twin);
// Nothing ties a device-side launch to its kernel's handle, so call this before each launch of the parent.
void copy_attributes_to_children(const Twin& twin);

}  // namespace nanscope::runtime
