#pragma once

// Every name of these headers keeps working in later releases, except those in
// the namespace `detail` or in a header of the folder detail/.

#include "metalloid/argument.h"
#include "metalloid/array.h"
#include "metalloid/cache.h"
#include "metalloid/check.h"
#include "metalloid/compile_options.h"
#include "metalloid/device.h"
#include "metalloid/doctor.h"
#include "metalloid/dtype.h"
#include "metalloid/error.h"
#include "metalloid/grid.h"
#include "metalloid/interrupt.h"
#include "metalloid/kernel.h"
#include "metalloid/library.h"
#include "metalloid/limits.h"
#include "metalloid/linalg.h"
#include "metalloid/measure.h"
#include "metalloid/metal.h"
#include "metalloid/ops.h"
#include "metalloid/plan.h"
#include "metalloid/profile.h"
#include "metalloid/sequence.h"
#include "metalloid/source.h"
#include "metalloid/stream.h"
#include "metalloid/version.h"
